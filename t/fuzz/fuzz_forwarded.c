/* What a client wrote into X-Forwarded-For, and the networks that are trusted. */
#include "fuzz.h"

#include "limits/client.h"

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_settings_t settings;
    mxh_address_t proxy, visitor, client, reparsed;
    char text[MXH_ADDRESS_TEXT_SIZE];

    mxh_address_parse(mxh_span("10.0.0.1"), &proxy);
    mxh_address_parse(mxh_span("192.0.2.7"), &visitor);
    settings.given = 0;
    if (mxh_settings_parse(&settings, MXH_TRUSTED_PROXIES,
                           apr_pstrcat(pool, "10.0.0.1 ", lines[1], NULL), pool)) {
        return;
    }
    mxh_networks_t trusted = mxh_networks(&settings, MXH_TRUSTED_PROXIES);

    client = proxy;
    mxh_client_unwrap(&client, lines[0], trusted);
    mxh_client_group(&client, 1 + (unsigned char)*lines[2] % 128);
    REQUIRE(mxh_address_parse(mxh_span(mxh_address_format(&client, text)), &reparsed));
    REQUIRE(memcmp(&client, &reparsed, sizeof(client)) == 0);

    /* Nothing that a client writes counts once the proxy has added the client's address. */
    client = proxy;
    mxh_client_unwrap(&client, apr_pstrcat(pool, lines[0], ", 192.0.2.7", NULL), trusted);
    REQUIRE(mxh_networks_hold(trusted, &visitor) || memcmp(&client, &visitor, sizeof(client)) == 0);
}
