/* Keyed 64-bit digests. They name entries in shared memory, and nobody without the key can make
 * two inputs collide. */
#ifndef MXH_DIGEST_H
#define MXH_DIGEST_H

#include <string.h>

#include <apr_siphash.h>

#define MXH_MAX_SHORT_WORDS 9

typedef struct {
    unsigned char siphash[APR_SIPHASH_KSIZE];
    apr_uint64_t factors[MXH_MAX_SHORT_WORDS + 1][2];
} mxh_digest_key_t;

extern mxh_digest_key_t mxh_digest_key;

static inline apr_uint64_t mxh_digest(const void *data, apr_size_t size)
{
    return apr_siphash24(data, size, mxh_digest_key.siphash);
}

/* For a name of a fixed few 32-bit words, at a tenth of the cost: two multiply-shift hashes. Inputs
 * collide as rarely, but only while no digest is shown to anyone. */
static inline apr_uint64_t mxh_digest_short(const void *data, int words)
{
    apr_uint64_t high = mxh_digest_key.factors[words][0], low = mxh_digest_key.factors[words][1];

#pragma GCC unroll 9
    for (int i = 0; i < words; i++) {
        apr_uint32_t word;

        memcpy(&word, (const char *)data + (apr_size_t)i * sizeof(word), sizeof(word));
        high += word * mxh_digest_key.factors[i][0];
        low += word * mxh_digest_key.factors[i][1];
    }
    return (high >> 32 << 32) | low >> 32;
}

/* One name for an ordered pair, of which at least one is a digest. */
static inline apr_uint64_t mxh_digest_join(apr_uint64_t first, apr_uint64_t second)
{
    return (first ^ first >> 32) * APR_UINT64_C(0x9E3779B97F4A7C15) + second;
}

#endif
