/* What a request needs from its site's database, served from shared memory.
 *
 * The whole server runs one look-up at a time for a database, at most twenty a second, and each
 * serves every request that waits. So a flood of invented keys costs a bounded number of queries,
 * and still a key that was issued a moment ago is found.
 */
#ifndef MXH_LOOKUP_H
#define MXH_LOOKUP_H

#include "site/key_cache.h"

/* One for each process, over tables that all share. */
typedef struct {
    mxh_table_t *databases;
    mxh_calls_t *queries;
    mxh_verdicts_t verdicts;
} mxh_lookups_t;

/* One request's use of them. All its waits together end within a second of `started`. */
typedef struct {
    const mxh_lookups_t *lookups;
    const mxh_layers_t *layers;
    apr_uint64_t database;
    apr_time_t started; /* on the steady clock */
} mxh_lookup_t;

extern const apr_size_t mxh_database_record_size;

void mxh_lookups_init(mxh_lookups_t *lookups, mxh_table_t *databases, mxh_table_t *verdicts);

/* The site's MODX settings, the last known if the database is away. False if none are known. */
bool mxh_lookup_settings(const mxh_lookup_t *lookup, mxh_settings_t *settings, apr_pool_t *pool);

/* False for an anonymous request. Either header may be NULL. */
bool mxh_lookup_identity(const mxh_lookup_t *lookup, const char *x_api_key,
                         const char *authorization, mxh_identity_t *identity);

#endif
