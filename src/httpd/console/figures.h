/* What the status page shows, as it is gathered in shared memory. */
#ifndef MXH_FIGURES_H
#define MXH_FIGURES_H

#include <stdatomic.h>

#include "httpd/gate/request.h"
#include "service/sender.h"
#include "site/key_cache.h"

#define MXH_RECENT_ERRORS 4

typedef struct {
    atomic_ullong requests[MXH_VERDICT_COUNT];
    atomic_ullong shadowed[MXH_VERDICT_COUNT]; /* would have been refused */
    apr_uint64_t database;
    bool is_shadow;
    atomic_bool has_untrusted_proxy;
    mxh_address_t untrusted_proxy;
    char name[MXH_SITE_NAME_SIZE];
} mxh_site_figures_t;

/* Its entry expires with the window. */
typedef struct {
    apr_uint64_t site;
    mxh_address_t client;
    apr_uint32_t limit, reset;
    char identity[MXH_IDENTITY_SIZE];
} mxh_blocked_t;

typedef struct {
    apr_int64_t time;
    char text[MXH_ERROR_SIZE];
} mxh_recent_error_t;

typedef struct {
    apr_uint64_t database;
    apr_int64_t pending, oldest_on;
    apr_int64_t delivered, retried, failed;
    apr_int64_t delay_seconds; /* summed over the delivered */
    apr_int64_t database_errors;
    mxh_recent_error_t errors[MXH_RECENT_ERRORS]; /* newest first */
    char name[MXH_SITE_NAME_SIZE];
} mxh_outbox_figures_t;

/* NULL if the site has none yet. */
mxh_site_figures_t *mxh_figures_find_site(apr_uint64_t site);
mxh_site_figures_t *mxh_figures_add_site(apr_uint64_t site, const char *name);

static inline void mxh_figures_describe_site(mxh_site_figures_t *figures, apr_uint64_t database,
                                             bool is_shadow)
{
    if (figures->database != database || figures->is_shadow != is_shadow) {
        figures->database = database;
        figures->is_shadow = is_shadow;
    }
}

static inline void mxh_figures_tally(mxh_site_figures_t *figures, const mxh_request_t *state)
{
    if (figures) {
        bool shadowed = state->is_shadow && state->verdict != MXH_ADMITTED;

        (shadowed ? figures->shadowed : figures->requests)[state->verdict]++;
    }
}

/* True the first time for a site. */
bool mxh_figures_note_proxy(mxh_site_figures_t *figures, const mxh_address_t *proxy);

void mxh_figures_note_blocked(apr_uint64_t bucket, const mxh_request_t *state, const char *identity,
                              const mxh_address_t *client);

/* Sets the sender's callbacks. */
void mxh_figures_observe_sender(mxh_sender_options_t *options);

#endif
