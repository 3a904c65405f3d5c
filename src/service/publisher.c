#include "service/publisher.h"

#include <apr_strings.h>

#include "base/clock.h"

#define REQUESTS_AT_ONCE 8
#define REQUESTS_FOR_AN_ACCOUNT 2

#define LONGEST_PAUSE MXH_SEC(300)
#define REQUESTS_BEFORE_NOTICE 4

#define FRONT_CONTROLLER "/index.php"

typedef struct {
    mxh_request_page_fn *request_page;
    mxh_entrance_t entrance;
    char path[MXH_MAX_PREFIX_BYTES + sizeof(FRONT_CONTROLLER)];
    const mxh_registry_t *registry;
    apr_uint64_t database;
} page_call_t;

void mxh_publisher_init(mxh_publisher_t *publisher, const mxh_registry_t *registry,
                        mxh_request_page_fn *request_page)
{
    *publisher = (mxh_publisher_t){registry, request_page,
                                   mxh_calls_create(REQUESTS_AT_ONCE, REQUESTS_FOR_AN_ACCOUNT)};
}

static void run_request(void *data, mxh_helper_t *helper)
{
    const page_call_t *call = data;

    call->request_page(&call->entrance, call->path, helper->pool);
    apr_pool_clear(helper->pool);
    mxh_registry_wake(call->registry, call->database);
}

/* The home page may be a static file, or proxied to the front end, and MODX may lie in a folder
 * below it. So every other request is for the index.php beside the API. */
static void name_front_controller(page_call_t *call, mxh_span_t prefix)
{
    const char *last_slash = memrchr(prefix.data, '/', prefix.size);

    apr_snprintf(call->path, sizeof(call->path), "%.*s" FRONT_CONTROLLER,
                 last_slash ? (int)(last_slash - prefix.data) : 0, prefix.data);
}

/* 1, 1, 2, 4 s and so on. */
static apr_interval_time_t pause_after(int requests)
{
    return MXH_MIN(MXH_SEC(1) << MXH_MIN(MXH_MAX(requests - 2, 0), 16), LONGEST_PAUSE);
}

apr_time_t mxh_publisher_prompt(const mxh_publisher_t *publisher, mxh_publication_t *publication,
                                const mxh_journal_t *journal, const mxh_settings_t *settings,
                                apr_time_t now)
{
    mxh_profile_t profile;

    if (now < publication->next_at || !mxh_site_read_profile(journal->site, &profile)) {
        return publication->next_at;
    }
    int earlier = publication->requests++;
    if (earlier == (*profile.entrance.url ? REQUESTS_BEFORE_NOTICE : 0)) {
        mxh_journal_late_publication(journal, profile.entrance.url);
    }
    publication->next_at = now + pause_after(publication->requests);
    if (!*profile.entrance.url) {
        return publication->next_at;
    }
    page_call_t call = {publisher->request_page, profile.entrance, "", publisher->registry,
                        journal->database};
    if (earlier % 2) {
        name_front_controller(&call, mxh_text(settings, MXH_PREFIX));
    }
    mxh_calls_start(publisher->calls,
                    &(mxh_call_t){run_request, &call, sizeof(call), profile.account});
    return publication->next_at;
}
