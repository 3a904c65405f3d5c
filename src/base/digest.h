/* Keyed 64-bit digests. They name entries in shared memory and stand in for secrets there, and
 * nobody without the key can make two inputs collide. */
#ifndef MXH_DIGEST_H
#define MXH_DIGEST_H

#include <string.h>

#include <apr_siphash.h>

extern unsigned char mxh_digest_key[APR_SIPHASH_KSIZE];

static inline apr_uint64_t mxh_digest(const void *data, apr_size_t size)
{
    return apr_siphash24(data, size, mxh_digest_key);
}

static inline apr_uint64_t mxh_digest_text(const char *text)
{
    return mxh_digest(text, strlen(text));
}

/* One name for an ordered pair. */
static inline apr_uint64_t mxh_digest_join(apr_uint64_t first, apr_uint64_t second)
{
    return mxh_digest((const apr_uint64_t[]){first, second}, 2 * sizeof(first));
}

/* The same, cheaply, for two that are digests already: nobody can choose those. */
static inline apr_uint64_t mxh_digest_pair(apr_uint64_t first, apr_uint64_t second)
{
    return 3 * first + second;
}

#endif
