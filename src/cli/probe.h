/* Finds out, from outside, whether the module stands in front of a site's API. */
#ifndef MXH_PROBE_H
#define MXH_PROBE_H

#include "cli/site.h"
#include "limits/probe_words.h"
#include "webhook/http/policy.h"

/* The answer to a request for {prefix}/v1/health. A header that it lacks is "". */
typedef struct {
    const char *api;      /* the URL of {prefix}/v1 */
    const char *error;    /* why there was no answer, or NULL */
    const char *redirect; /* or NULL */
    long status;
    const char *words; /* the module's */
    const char *limit, *cache_control, *server, *via;
    const char *address; /* that answered */
    bool is_this_machine;
} mxh_probe_t;

typedef struct {
    const char *what; /* NULL where nothing is wrong */
    const char *remedy;
} mxh_probe_fault_t;

/* `site` with https as its scheme unless it has one. NULL where that is no http or https URL. */
char *mxh_probe_complete(const char *site, apr_pool_t *pool);

/* Refuses a --url that is given and is no site's address. */
bool mxh_probe_check_url_flag(mxh_cli_t *cli);

/* Requests a page, and follows a few redirects. */
void mxh_probe_visit(const char *url, const mxh_policy_t *policy, apr_pool_t *pool);

/* Makes one request, which is counted. Of the policy only the authorities and the timeout apply. */
mxh_probe_t mxh_probe_run(const char *api, const mxh_policy_t *policy, apr_pool_t *pool);

/* The same at --url, or else at the address that MODX has for itself. `api` is NULL if it has none.
 */
mxh_probe_t mxh_probe_site(const mxh_cli_t *cli, const mxh_view_t *view,
                           const mxh_policy_t *policy);

static inline bool mxh_probe_says(const mxh_probe_t *probe, const char *word)
{
    return mxh_list_has(mxh_span(probe->words), mxh_span(word));
}

/* Why the module was not seen to be On there. */
mxh_probe_fault_t mxh_probe_judge(const mxh_probe_t *probe, apr_pool_t *pool);

#endif
