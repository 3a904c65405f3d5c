/* X-API-Key, Authorization and Cookie. */
#include "fuzz.h"

#include "modx/credential.h"

static void check_cookie(const char *cookies)
{
    mxh_credential_t found;
    mxh_row_name_t name;

    if (mxh_credential_find_cookie(cookies, mxh_span("PHPSESSID"), &found)
        && mxh_row_name_make(MXH_SESSION, found.id, &name)) {
        REQUIRE(name.id_size && name.id_size == strlen(name.id) && name.id_size <= found.id.size);
        REQUIRE(!strpbrk(name.id, "'\"\\; %"));
    }
}

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    (void)pool;
    check_cookie(lines[2]);
    for (mxh_credential_kind_t kind = 0; kind < MXH_SESSION; kind++) {
        mxh_credential_t found;
        mxh_row_name_t name, again;

        if (!mxh_credential_find(kind, *lines[0] ? lines[0] : NULL, *lines[1] ? lines[1] : NULL,
                                 &found)) {
            continue;
        }
        REQUIRE(found.id.size && !memchr(found.id.data, '_', found.id.size));
        REQUIRE(found.secret.size && found.secret.size <= strlen(found.secret.data));
        if (mxh_row_name_make(kind, found.id, &name)) {
            REQUIRE(mxh_row_name_make(kind, mxh_span(name.id), &again));
            REQUIRE(memcmp(&name, &again, sizeof(name)) == 0);
        }
    }
}
