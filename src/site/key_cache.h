/* What is known of each key's and token's row, in shared memory. Once bcrypt has accepted a secret,
 * its keyed digest stands in for bcrypt until the row's hash changes. No secret is kept. */
#ifndef MXH_KEY_CACHE_H
#define MXH_KEY_CACHE_H

#include "base/clock.h"
#include "base/table.h"
#include "modx/credential_rows.h"

/* What was read from a database is refreshed in the background at the first age, and waited for at
 * the second. */
#define MXH_REFRESH_AGE MXH_SEC(4)
#define MXH_STALE_AGE MXH_SEC(8)

enum {
    MXH_IS_VERIFIED = 1,  /* the identity was filled in */
    MXH_WANTS_ROW = 2,    /* the row should be read again */
    MXH_IS_STALE = 4,     /* and until then this answer is a guess */
    MXH_IS_PENDING = 8,   /* bcrypt is running: check again */
    MXH_WANTS_BCRYPT = 16 /* and it is this caller's to have it run */
};

typedef unsigned mxh_key_answer_t;

extern const apr_size_t mxh_key_cache_value_size;

/* Where a row of this database lives in the cache. */
apr_uint64_t mxh_key_cache_place(apr_uint64_t database, const mxh_row_name_t *name);

/* Answers from memory, and never waits. */
mxh_key_answer_t mxh_key_cache_check(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                     apr_time_t now, mxh_identity_t *identity);

/* Runs bcrypt, which may take a second. */
void mxh_key_cache_verify(mxh_table_t *cache, apr_uint64_t place, const char *secret);

/* `row` is NULL where it could not be read: what was known then stands. */
void mxh_key_cache_store(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                         const mxh_credential_row_t *row);

#endif
