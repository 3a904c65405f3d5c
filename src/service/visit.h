/* One visit to a site's database: look up, do jobs, record, look for rows, watch the content,
 * claim.
 *
 * The service's thread fills in the plan, a helper thread runs it, and the service's thread takes
 * the results. The visit, and the link that it borrows, belong to one of the two at a time. */
#ifndef MXH_VISIT_H
#define MXH_VISIT_H

#include "service/lookups.h"
#include "service/voucher.h"
#include "webhook/send/sender.h"
#include "webhook/store/census.h"

/* What lasts from one visit to the next. */
typedef struct {
    mxh_table_t *key_cache;
    mxh_site_t *site;
    mxh_database_t database;
    mxh_site_login_t login;
    mxh_db_t *db;
    mxh_outbox_t outbox;
    mxh_scanner_t scanner;
    mxh_census_t census;
    mxh_trouble_t trouble;
    mxh_watch_t *watch; /* NULL until it is first needed */
    mxh_voucher_t voucher;
} mxh_link_t;

typedef struct {
    mxh_link_t *link;
    apr_pool_t *pool;

    /* The plan. */
    mxh_layers_copy_t layers;
    mxh_asked_rows_t *asked; /* the visit's to free; NULL where no request has asked for anything */
    bool has_jobs;
    mxh_deliveries_t ended;
    mxh_look_t look;
    bool watches;
    bool caches, vouches; /* the second where a request has asked for that */
    mxh_cache_access_t cache;
    mxh_claim_plan_t claim;

    /* The results. Each of these steps needs the one before it. */
    bool has_reached, has_recorded, has_looked, has_claimed;
    bool has_connected; /* anew */
    bool is_connected;  /* at the end */
    bool has_read_settings;
    mxh_settings_t settings;        /* in force */
    mxh_deliveries_t deferred;      /* outcomes that are still to be written */
    apr_array_header_t *pause_news; /* mxh_pause_news_t */
    mxh_findings_t findings;
    apr_int64_t next_turn_on; /* of a paused subscription, or 0 */
    bool has_watched, watch_failed;
    mxh_watch_result_t changes;
    mxh_deliveries_t claimed;
    char error[MXH_DB_ERROR_SIZE];
} mxh_visit_t;

void mxh_link_init(mxh_link_t *link, mxh_table_t *key_cache, mxh_site_t *site,
                   const mxh_database_t *database);
void mxh_link_destroy(mxh_link_t *link);

mxh_visit_t *mxh_visit_create(mxh_link_t *link);
void mxh_visit_destroy(mxh_visit_t *visit);

/* Whether it does more than answer requests. */
bool mxh_visit_has_outbox_work(const mxh_visit_t *visit);

/* Blocks. */
void mxh_visit_run(mxh_visit_t *visit);

#endif
