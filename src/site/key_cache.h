/* What is known of each key's and token's row, in shared memory. Once bcrypt has accepted a secret,
 * its keyed digest stands in for bcrypt until the row's hash changes. No secret is kept. */
#ifndef MXH_KEY_CACHE_H
#define MXH_KEY_CACHE_H

#include "base/calls.h"
#include "base/clock.h"
#include "base/table.h"
#include "db/session.h"
#include "modx/credential.h"

#define MXH_IDENTITY_SIZE 48

/* What was read from a database is refreshed in the background at the first age, and waited for at
 * the second. */
#define MXH_REFRESH_AGE MXH_SEC(4)
#define MXH_STALE_AGE MXH_SEC(8)

typedef struct {
    apr_uint64_t digest;            /* of `bucket` */
    apr_uint32_t max, window;       /* 0 inherits the site's */
    char name[MXH_IDENTITY_SIZE];   /* for logs */
    char bucket[MXH_IDENTITY_SIZE]; /* one for all tokens of a client and user */
} mxh_identity_t;

typedef struct {
    mxh_table_t *table;
    mxh_calls_t *bcrypt;
} mxh_verdicts_t;

enum {
    MXH_IS_VERIFIED = 1, /* the identity was filled in */
    MXH_WANTS_ROW = 2,   /* the row should be read again */
    MXH_IS_STALE = 4,    /* and until then this answer is a guess */
    MXH_IS_PENDING = 8   /* bcrypt is running: ask again */
};

typedef unsigned mxh_answer_t;

extern const apr_size_t mxh_verdict_size;

/* Answers from memory, and starts bcrypt where that is what is missing. It never waits. */
mxh_answer_t mxh_verdicts_check(const mxh_verdicts_t *verdicts, apr_uint64_t database,
                                const mxh_row_name_t *name, mxh_span_t secret, apr_time_t now,
                                mxh_identity_t *identity);

/* Reads the named rows, with one query for each kind. If that fails, what was known stands. */
bool mxh_verdicts_read(const mxh_verdicts_t *verdicts, mxh_db_t *db, apr_uint64_t database,
                       const mxh_row_name_t *names, int count, apr_pool_t *pool);

#endif
