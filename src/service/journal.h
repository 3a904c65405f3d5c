/* What the service says of one site, in the log and in the site's figures. */
#ifndef MXH_JOURNAL_H
#define MXH_JOURNAL_H

#include "site/site.h"
#include "webhook/store/census.h"
#include "webhook/store/pauses.h"

typedef struct {
    mxh_site_t *site;
    apr_uint64_t database; /* nothing is written to a site that has moved on to another */
    atomic_llong trouble_logged_at, slowness_logged_at, loss_logged_at, retry_logged_at;
    bool is_trouble_logged, is_hindrance_logged;
} mxh_journal_t;

void mxh_journal_served(const mxh_journal_t *journal, bool is_served);
void mxh_journal_state(const mxh_journal_t *journal, mxh_database_state_t state);

/* Why the database could not be reached; NULL where it was. */
void mxh_journal_login(const mxh_journal_t *journal, const char *failure);
void mxh_journal_connected(const mxh_journal_t *journal, bool is_connected);

void mxh_journal_outcomes(mxh_journal_t *journal, const mxh_deliveries_t *recorded,
                          apr_int64_t max_attempts);
void mxh_journal_backlog(const mxh_journal_t *journal, const mxh_scan_t *backlog,
                         const mxh_census_t *census, const mxh_trouble_t *trouble);

void mxh_journal_pause(const mxh_journal_t *journal, const mxh_pause_news_t *news);

/* Why no subscription can pause; empty where they can. */
void mxh_journal_hindrance(mxh_journal_t *journal, const char *hindrance);

/* One step is taking long. */
void mxh_journal_slowness(mxh_journal_t *journal);

/* Requests for `url` have not carried a publication out. It is empty where the site has none. */
void mxh_journal_late_publication(const mxh_journal_t *journal, const char *url);

void mxh_journal_outbox_trouble(mxh_journal_t *journal, const char *error);
void mxh_journal_outbox_recovery(mxh_journal_t *journal);
void mxh_journal_watch_trouble(mxh_journal_t *journal, const char *error);

#endif
