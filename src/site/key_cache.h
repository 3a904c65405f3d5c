/* What is known of each key's, token's and session's row, in shared memory. Once bcrypt has
 * accepted a secret, its keyed digest stands in for bcrypt until the row's hash changes. No secret
 * is kept, and no session's id. */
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
    MXH_IS_UNCHECKED = 2, /* so it was, but only bcrypt can tell whether it is the caller's */
    MXH_HAS_ROW = 4,      /* the id is not an invented one */
    MXH_WANTS_ROW = 8,    /* the row should be read */
    MXH_IS_STALE = 16,    /* and until then this answer is a guess */
    MXH_IS_NEW = 32       /* and nobody has asked for it */
};

typedef unsigned mxh_key_answer_t;

/* A row has one bcrypt run at a time. */
typedef struct {
    bool is_callers; /* to have it run now */
    bool is_for_other_secret;
    bool has_guessed; /* the last wrong secret came from the caller's source */
} mxh_bcrypt_turn_t;

extern const apr_size_t mxh_key_cache_value_size;

/* Where a row of this database lives in the cache. */
apr_uint64_t mxh_key_cache_place(apr_uint64_t database, const mxh_row_name_t *name);

/* Answers from memory, and never waits. */
mxh_key_answer_t mxh_key_cache_check(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                     apr_time_t now, mxh_identity_t *identity);

/* Notes that a new row is being asked for. Of all who do so together, it is true for one. */
bool mxh_key_cache_expect(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                          mxh_credential_kind_t kind);

/* `row` is NULL where it could not be read: what was known then stands. */
void mxh_key_cache_store(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                         mxh_credential_kind_t kind, const mxh_credential_row_t *row);

mxh_bcrypt_turn_t mxh_key_cache_take_turn(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                          apr_uint64_t source, apr_time_t now);

/* Runs bcrypt, which may take a second. Returns whether it ran and found the secret wrong. */
bool mxh_key_cache_verify(mxh_table_t *cache, apr_uint64_t place, const char *secret,
                          apr_uint64_t source);

void mxh_key_cache_end_turn(mxh_table_t *cache, apr_uint64_t place);

#endif
