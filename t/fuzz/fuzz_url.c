/* A webhook's URL, and an address that it might resolve to. Nothing is resolved or connected. */
#include "fuzz.h"

#include "webhook/http/policy.h"

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_policy_t policy = mxh_policy_from_settings(&mxh_settings_defaults);
    mxh_address_t address;
    mxh_url_t url;

    (void)pool;
    if (mxh_url_parse(mxh_span(lines[0]), &url)) {
        return;
    }
    REQUIRE(*url.host && !strpbrk(lines[0], " \r\t") && strncasecmp(lines[0], "http", 4) == 0);
    REQUIRE(mxh_policy_allows_name(&policy, &url) != url.has_local_name);
    if (mxh_address_parse(mxh_span(lines[1]), &address)
        && mxh_policy_reach(&policy, &url, &address) != MXH_REACH_REFUSED) {
        mxh_address_undo_nat64(&address);

        unsigned first = address.bytes[mxh_address_is_ipv4(&address) ? 12 : 0];
        REQUIRE(!url.has_local_name);
        REQUIRE(mxh_address_is_ipv4(&address)
                    ? first != 0 && first != 10 && first != 127 && first < 224
                    : first >> 5 == 1);
    }
}
