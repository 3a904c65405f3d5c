/* Has MODX carry out a publication that is due, which it does only while it serves a page. */
#ifndef MXH_PUBLISHER_H
#define MXH_PUBLISHER_H

#include "base/calls.h"
#include "service/journal.h"
#include "site/registry.h"

/* Requests the entrance's URL, with `path` in place of its own unless that is empty. It runs on a
 * helper thread, and blocks. */
typedef void mxh_request_page_fn(const mxh_entrance_t *entrance, const char *path,
                                 apr_pool_t *pool);

typedef struct {
    const mxh_registry_t *registry;
    mxh_request_page_fn *request_page;
    mxh_calls_t *calls;
} mxh_publisher_t;

/* One site's. All zero while nothing is due. */
typedef struct {
    int requests;
    apr_time_t next_at;
} mxh_publication_t;

void mxh_publisher_init(mxh_publisher_t *publisher, const mxh_registry_t *registry,
                        mxh_request_page_fn *request_page);

/* Starts a request if it is time for one; its end wakes the site. Returns when to look again. */
apr_time_t mxh_publisher_prompt(const mxh_publisher_t *publisher, mxh_publication_t *publication,
                                const mxh_journal_t *journal, const mxh_settings_t *settings,
                                apr_time_t now);

#endif
