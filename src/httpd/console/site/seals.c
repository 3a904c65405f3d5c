#include "httpd/console/site/seals.h"

#include <stdlib.h>

#include <http_protocol.h>

#include <apr_escape.h>
#include <apr_strings.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/digest.h"
#include "modx/credential.h"

#define SEAL_BYTES 32
#define NOTICE_COOKIE "mxheadless_notice"
#define NOTICE_SECONDS 60

static const char *seal_with(const void *key, apr_size_t size, const char *text, apr_pool_t *pool)
{
    unsigned char seal[SEAL_BYTES];

    if (!HMAC(EVP_sha256(), key, (int)size, (const unsigned char *)text, strlen(text), seal,
              NULL)) {
        abort();
    }
    return apr_pescape_hex(pool, seal, sizeof(seal), 0);
}

const char *mxh_seal(const char *key, const char *text, apr_pool_t *pool)
{
    return seal_with(key, strlen(key), text, pool);
}

const char *mxh_seal_of_module(const char *text, apr_pool_t *pool)
{
    return seal_with(mxh_digest_key, sizeof(mxh_digest_key), text, pool);
}

bool mxh_seal_matches(const char *given, const char *expected)
{
    return given && strlen(given) == strlen(expected)
           && CRYPTO_memcmp(given, expected, strlen(expected)) == 0;
}

void mxh_seal_set_cookie(request_rec *r, const char *name, const char *value, int seconds)
{
    const char *path = ap_escape_uri(r->pool, r->uri);

    apr_table_addn(r->headers_out, "Set-Cookie",
                   apr_psprintf(r->pool, "%s=%s; Path=%.*s; Max-Age=%d; HttpOnly; SameSite=Lax%s",
                                name, value, (int)strcspn(path, ";"), path, seconds,
                                strcmp(ap_http_scheme(r), "https") == 0 ? "; Secure" : ""));
}

const char *mxh_seal_cookie(request_rec *r, const char *name)
{
    mxh_credential_t cookie;

    return mxh_credential_find_cookie(apr_table_get(r->headers_in, "Cookie"), mxh_span(name),
                                      &cookie)
               ? apr_pstrmemdup(r->pool, cookie.id.data, cookie.id.size)
               : NULL;
}

void mxh_seal_leave_notice(request_rec *r, const char *key, const json_t *notice)
{
    char *json = json_dumps(notice, JSON_COMPACT);

    if (json) {
        const char *text = ap_pbase64encode(r->pool, json);

        mxh_seal_set_cookie(r, NOTICE_COOKIE,
                            apr_pstrcat(r->pool, text, ".", mxh_seal(key, text, r->pool), NULL),
                            NOTICE_SECONDS);
        free(json);
    }
}

json_t *mxh_seal_take_notice(request_rec *r, const char *key)
{
    const char *seal = mxh_seal_cookie(r, NOTICE_COOKIE);

    if (!seal) {
        return NULL;
    }
    const char *text = ap_getword(r->pool, &seal, '.');

    mxh_seal_set_cookie(r, NOTICE_COOKIE, "", 0);
    return mxh_seal_matches(seal, mxh_seal(key, text, r->pool))
               ? mxh_json_keep(json_loads(ap_pbase64decode(r->pool, text), 0, NULL), r->pool)
               : NULL;
}
