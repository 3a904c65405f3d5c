/* What the module has decided about one client request. It is made once, and found again after
 * each internal redirect. */
#ifndef MXH_REQUEST_H
#define MXH_REQUEST_H

#include "httpd/config/config.h"
#include "httpd/gate/headers.h"
#include "limits/problem.h"
#include "limits/route.h"
#include "site/site.h"

#define MXH_ANONYMOUS "anonymous"

typedef struct {
    struct mxh_decision_t *decision; /* NULL for an early refusal */
    mxh_verdict_t verdict;
    bool is_shadow;
    bool is_settled; /* the verdict is final, and the quota is spent if it is to be */
    const char *identity;
    const char *forwarded_client; /* NULL unless a trusted proxy named the client */
    mxh_site_t *site;             /* NULL where there was no room for it */
    apr_uint64_t database;

    bool has_quota; /* the response gets the rate headers */
    apr_uint32_t limit, remaining, reset;

    bool has_unread_body;
    apr_bucket_brigade *body; /* one that came without a length, read ahead; or NULL */
    bool is_measuring;        /* under Shadow, such a body is only measured as it passes */
    apr_int64_t bytes_left;
} mxh_request_t;

static inline request_rec *mxh_first_request(request_rec *r)
{
    while (r->prev) {
        r = r->prev;
    }
    return r;
}

/* NULL for a request that is not the API's. */
static inline mxh_request_t *mxh_request_of(request_rec *r)
{
    return ap_get_module_config(mxh_first_request(r)->request_config, &mxheadless_module);
}

static inline void mxh_request_keep(request_rec *r, mxh_request_t *state)
{
    ap_set_module_config(mxh_first_request(r)->request_config, &mxheadless_module, state);
}

/* An ErrorDocument is a GET, whatever the client sent. */
static inline bool mxh_request_may_write(request_rec *r)
{
    int method = mxh_first_request(r)->method_number;

    return method != M_GET && method != M_OPTIONS;
}

static inline void mxh_request_tally(const mxh_request_t *state)
{
    if (state->site) {
        mxh_statistics_count(&state->site->requests, state->verdict, state->is_shadow);
    }
}

static inline mxh_target_t mxh_target_of(request_rec *r)
{
    const request_rec *first = mxh_first_request(r);

    return (mxh_target_t){first->unparsed_uri, first->uri,
                          r->proxyreq || !r->filename ? r->uri : r->filename,
                          r->path_info ? r->path_info : "", r->args};
}

#endif
