#include "webhook/http/signature.h"

#include <stdlib.h>

#include <apr_escape.h>
#include <apr_strings.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/util.h"

#define TOLERANCE_SECONDS 300
#define TIME_ROOM 24

void mxh_signature_make(mxh_span_t secret, apr_int64_t time, mxh_span_t body,
                        char header[MXH_SIGNATURE_SIZE])
{
    unsigned char mac[SHA256_DIGEST_LENGTH] = {0};
    char *message = mxh_alloc(TIME_ROOM + body.size);
    apr_size_t size = (apr_size_t)apr_snprintf(message, TIME_ROOM, "%" APR_INT64_T_FMT ".", time);

    memcpy(message + size, body.data, body.size);
    HMAC(EVP_sha256(), secret.data, (int)secret.size, (unsigned char *)message, size + body.size,
         mac, NULL);
    free(message);

    int used = apr_snprintf(header, MXH_SIGNATURE_SIZE, "t=%" APR_INT64_T_FMT ",v1=", time);
    apr_escape_hex(header + used, mac, sizeof(mac), 0, NULL);
}

bool mxh_signature_check(mxh_span_t secret, const char *header, mxh_span_t body, apr_int64_t now)
{
    char expected[MXH_SIGNATURE_SIZE];

    if (strncmp(header, "t=", 2) != 0) {
        return false;
    }
    apr_int64_t time = strtoll(header + 2, NULL, 10);
    if (time < now - TOLERANCE_SECONDS || time > now + TOLERANCE_SECONDS) {
        return false;
    }
    mxh_signature_make(secret, time, body, expected);
    return strlen(header) == strlen(expected)
           && CRYPTO_memcmp(header, expected, strlen(expected)) == 0;
}
