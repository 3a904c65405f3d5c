/* The service: does all database work for a registry's sites, and sends their webhooks.
 *
 * It runs on a thread that its host lends, at most once in a process. That thread never blocks on a
 * database or a receiver: SQL and bcrypt run on helper threads. */
#ifndef MXH_SERVICE_H
#define MXH_SERVICE_H

#include "service/roster.h"

typedef struct {
    mxh_registry_t
        *registry; /* must last until the process exits: helper threads may outlive the run */
    int total_concurrency;
    apr_int64_t row_limit; /* claim no more than this many in all; 0 for no limit */
    mxh_find_layers_fn *find_layers;
    mxh_request_page_fn *request_page;
    mxh_cache_access_t cache;
    /* Asked several times a second. Idle is when nothing is due, in flight or unrecorded, or when
     * the row limit has been worked off. */
    bool (*goes_on)(void *baton, bool is_idle);
    /* These are NULL where nobody has jobs for it. Winding down waits a while for a moment at which
     * the first is false. It then does jobs until the second is true, or a stop's time is up. */
    bool (*has_callers)(void);
    bool (*lets_go)(void);
    void *baton;
} mxh_service_options_t;

/* Before any thread starts, and after mxh_db_load_driver. */
bool mxh_service_prepare(void);

/* Returns once it has been stopped, or is not to go on. Attempts in flight first get a moment, and
 * the rest are released uncounted. It returns false if a database has not taken the outcomes in
 * time: those claims lapse by themselves. The process should then exit soon. */
bool mxh_service_run(const mxh_service_options_t *options);

/* Safe in a signal handler, and may come more than once. Returns by when, on the steady clock,
 * mxh_service_run will have returned. */
apr_time_t mxh_service_stop(bool is_hurried);

/* Has the service stop once the attempts that it has in flight have ended. Until then it goes on
 * with all else. */
void mxh_service_wind_down(void);

bool mxh_service_is_stopped(void);

#endif
