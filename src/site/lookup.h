/* What a request needs from its site's database. It reads shared memory, and where that is missing
 * or old it asks the service, and waits for less than a second in all. */
#ifndef MXH_LOOKUP_H
#define MXH_LOOKUP_H

#include "site/key_cache.h"
#include "site/registry.h"

/* A request waits this long, and a database that takes longer over one step counts as slow. */
#define MXH_LOOKUP_PATIENCE MXH_MSEC(900)

typedef struct {
    const mxh_registry_t *registry;
    mxh_site_t *site;
    apr_uint64_t database;
    apr_time_t started; /* on the steady clock */
} mxh_lookup_t;

/* The site's MODX settings, the last known if the database is away. False if none are known. */
bool mxh_lookup_settings(const mxh_lookup_t *lookup, mxh_settings_t *settings, apr_pool_t *pool);

/* Starts zeroed. */
typedef struct {
    apr_time_t since, asked_at;
} mxh_wait_t;

/* Asks for the row `name`, or with NULL for the settings, and pauses if the answer `is_needed` now.
 * Returns whether to look for it and call again. */
bool mxh_lookup_await(const mxh_lookup_t *lookup, const mxh_row_name_t *name, bool is_needed,
                      mxh_wait_t *wait);

/* Sleeps briefly. False once the request's patience is at an end. */
bool mxh_lookup_pause(const mxh_lookup_t *lookup);

/* Says, at most once a minute, that requests go without the database; and then that it is back. */
void mxh_lookup_log_outage(mxh_site_t *site, const char *reason);
void mxh_lookup_log_recovery(mxh_site_t *site);

#endif
