/* The sender: delivers the outboxes of any number of sites from one thread, which its host (httpd
 * or the command) lends by calling mxh_sender_step. That thread never blocks on a database or a
 * receiver. Call curl_global_init and mxh_db_load_driver first. */
#ifndef MXH_SENDER_H
#define MXH_SENDER_H

#include "service/source.h"
#include "webhook/http/transport.h"
#include "webhook/store/claims.h"

typedef struct mxh_sender_t mxh_sender_t;

/* The callbacks may be NULL. They run on the sender's thread. */
typedef struct {
    int total_concurrency;
    apr_int64_t row_limit; /* claim no more than this many in all; 0 for no limit */
    void *baton;
    /* An attempt's outcome has been written to its row. */
    void (*on_attempt)(void *baton, const mxh_source_t *source, const mxh_delivery_t *delivery,
                       bool given_up);
    /* The pending rows have been counted. */
    void (*on_backlog)(void *baton, const mxh_source_t *source, const mxh_scan_t *backlog);
    /* The database has failed twice in a row, or only the manager log has, which stalls no
     * delivery. The sender logs it too, and keeps trying. */
    void (*on_trouble)(void *baton, const mxh_source_t *source, const char *error, bool stalls);
} mxh_sender_options_t;

mxh_sender_t *mxh_sender_create(const mxh_sender_options_t *options);

/* Replaces the sites. Of several with one database the first counts. A site that is no longer
 * listed finishes its attempts in flight. */
void mxh_sender_set_sources(mxh_sender_t *sender, const mxh_source_t *sources, int count);

/* This database's outbox or manager log may have a new row. */
void mxh_sender_wake(mxh_sender_t *sender, apr_uint64_t database);

/* Does what is to be done, waiting at most `max_wait` for it or for one of `descriptors`. */
void mxh_sender_step(mxh_sender_t *sender, struct curl_waitfd *descriptors, int count,
                     apr_interval_time_t max_wait);

/* True when nothing is due, in flight or unrecorded; or when the row limit has been worked off. */
bool mxh_sender_is_idle(const mxh_sender_t *sender);

/* Lets attempts in flight run for `grace`, releases the rest uncounted, and frees the sender. If a
 * database has not taken the outcomes within `patience`, it returns false: the claims then lapse by
 * themselves, and the memory is left to the helper threads, so the process should exit. */
bool mxh_sender_finish(mxh_sender_t *sender, apr_interval_time_t grace,
                       apr_interval_time_t patience);

#endif
