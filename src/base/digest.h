/* Keyed 64-bit digests. They name entries in shared memory, and nobody without the key can make
 * two inputs collide or learn an input from its digest. */
#ifndef MXH_DIGEST_H
#define MXH_DIGEST_H

#include <apr_siphash.h>

extern unsigned char mxh_digest_key[APR_SIPHASH_KSIZE];

static inline apr_uint64_t mxh_digest(const void *data, apr_size_t size)
{
    return apr_siphash24(data, size, mxh_digest_key);
}

/* One name for an ordered pair, of which at least one is a digest. It is as secret as that is. */
static inline apr_uint64_t mxh_digest_join(apr_uint64_t first, apr_uint64_t second)
{
    return (first ^ first >> 32) * APR_UINT64_C(0x9E3779B97F4A7C15) + second;
}

#endif
