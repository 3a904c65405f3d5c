#include "httpd/console/site/page.h"

#include <http_core.h>
#include <http_log.h>
#include <http_protocol.h>
#include <util_script.h>

#include "actions/deliveries.h"
#include "base/clock.h"
#include "control/client.h"
#include "httpd/config/config.h"
#include "httpd/console/site/answer.h"
#include "httpd/console/site/changes.h"
#include "httpd/console/site/figures.h"
#include "httpd/console/site/seals.h"
#include "httpd/host/state_directory.h"
#include "httpd/markup/markup.h"

APLOG_USE_MODULE(mxheadless);

#define MAX_FORM_FIELDS 16
#define MAX_FORM_BYTES 16384
#define KNOWN_SECONDS (7 * 86400)

/* Longer than a ping may take, after its turn at the database. */
#define PATIENCE MXH_SEC(50)

typedef struct {
    request_rec *r;
    const mxh_visitor_t *visitor;
    const char *key;   /* known only to this visitor's browser and to httpd */
    const char *token; /* of its forms */
    const char *base;  /* what every query of the page begins with */
    json_t *choice;    /* of deliveries */
    json_t *form;      /* or NULL */
} visit_t;

static json_int_t read_id(const apr_table_t *query, const char *name)
{
    const char *text = apr_table_get(query, name);
    apr_int64_t id;

    return text && mxh_text_integer(text, &id) && id > 0 ? id : 0;
}

static json_t *read_choice(request_rec *r)
{
    apr_table_t *query;

    ap_args_to_table(r, &query);

    const char *typed = apr_table_get(query, "status"),
               *status = typed ? mxh_deliveries_status(typed) : NULL;
    return mxh_json_keep(json_pack("{ss sI sI}", "status", status ? status : "", "subscription",
                                   read_id(query, "subscription"), "before",
                                   read_id(query, "before")),
                         r->pool);
}

static const char *query_for(const visit_t *visit, const char *status, apr_int64_t before)
{
    apr_int64_t subscription = mxh_json_number(visit->choice, "subscription");
    apr_pool_t *pool = visit->r->pool;
    const char *query = apr_pstrcat(
        pool, visit->base,
        subscription ? apr_psprintf(pool, "subscription=" MXH_ID "&", subscription) : "",
        *status ? apr_psprintf(pool, "status=%s&", status) : "",
        before ? apr_psprintf(pool, "before=" MXH_ID, before) : "", NULL);

    return apr_pstrmemdup(pool, query, mxh_span_chop(mxh_span(query), '&').size);
}

static const char *own_query(const visit_t *visit)
{
    return query_for(visit, mxh_json_text(visit->choice, "status"),
                     mxh_json_number(visit->choice, "before"));
}

static int read_form(visit_t *visit)
{
    request_rec *r = visit->r;
    apr_array_header_t *pairs;
    int status = ap_parse_form_data(r, NULL, &pairs, MAX_FORM_FIELDS, MAX_FORM_BYTES);

    visit->form = mxh_json_keep(json_object(), r->pool);
    for (int i = 0; status == OK && i < pairs->nelts; i++) {
        const ap_form_pair_t *pair = &APR_ARRAY_IDX(pairs, i, ap_form_pair_t);
        apr_size_t size;
        char *value;

        /* jansson refuses what is not UTF-8. */
        if (apr_brigade_pflatten(pair->value, &value, &size, r->pool) != APR_SUCCESS
            || memchr(value, '\0', size)
            || json_object_set_new(visit->form, pair->name, json_stringn(value, size)) != 0) {
            status = HTTP_BAD_REQUEST;
        }
    }
    return status;
}

static mxh_reply_t ask_service(const visit_t *visit, json_t *form)
{
    const char *session = visit->visitor->session;
    apr_pool_t *pool = visit->r->pool;

    if (!mxh_state_directory) {
        return (mxh_reply_t){.error =
                                 "MxHeadlessStateDirectory cannot be used: the error log says why"};
    }
    json_t *question = json_pack("{ss sI ss sb ss sO}", "operation", mxh_console_operation.name,
                                 "site", (json_int_t)visit->visitor->site->id, "proof",
                                 mxh_console_proof(pool), "is_administrator", !session, "session",
                                 session ? session : "", "choice", visit->choice);
    json_object_set(question, "form", form);
    return mxh_control_ask(mxh_state_directory, question, PATIENCE, pool);
}

static json_t *describe_tabs(const visit_t *visit)
{
    static const char *const tabs[][2] = {
        {"", "All"}, {"failed", "Failed"}, {"pending", "Pending"}, {"delivered", "Delivered"}};
    json_t *list = json_array();

    for (apr_size_t i = 0; i < MXH_COUNT(tabs); i++) {
        json_array_append_new(
            list, json_pack("{ss ss sb}", "label", tabs[i][1], "query",
                            query_for(visit, tabs[i][0], 0), "is_current",
                            strcmp(tabs[i][0], mxh_json_text(visit->choice, "status")) == 0));
    }
    return list;
}

/* The subscription that was being edited, or NULL. */
static json_t *find_edited(const json_t *form, const json_t *page)
{
    const json_t *subscriptions =
        json_object_get(json_object_get(page, "records"), "subscriptions");

    for (size_t i = 0; i < json_array_size(subscriptions); i++) {
        if (mxh_json_number(json_array_get(subscriptions, i), "id") == mxh_changes_id(form)) {
            return json_array_get(subscriptions, i);
        }
    }
    return NULL;
}

/* A form that was refused opens again as it was sent, and the notice moves into it. */
static void reopen_form(const json_t *form, json_t *page)
{
    const char *verb = mxh_json_text(form, "do");
    bool is_addition = strcmp(verb, "add") == 0 && json_object_get(page, "records");
    json_t *edited = strcmp(verb, "edit") == 0 ? find_edited(form, page) : NULL;

    if (!is_addition && !edited) {
        return;
    }
    json_t *draft = json_pack(
        "{sb ss ss ss ss ss ss ss}", "is_open", true, "mistake",
        mxh_json_text(json_object_get(page, "notice"), "text"), "name", mxh_json_text(form, "name"),
        "url", mxh_json_text(form, "url"), "events", mxh_json_text(form, "events"), "typed_headers",
        mxh_json_text(form, "headers"), "typed_secret", mxh_json_text(form, "secret"),
        "drops_headers", mxh_json_text(form, "drop_headers"));

    json_object_set_new(edited ? edited : page, edited ? "draft" : "addition", draft);
    json_object_del(page, "notice");
}

static void show(const visit_t *visit, json_t *page)
{
    request_rec *r = visit->r;
    const json_t *records = json_object_get(page, "records");
    const json_t *findings = json_object_get(page, "findings");
    const char *status = mxh_json_text(visit->choice, "status");
    apr_int64_t older_than = mxh_json_number(records, "older_than");
    char name[MXH_FULL_NAME_SIZE];
    /* An owner knows the site by its address, and the administrator by the status page's name. */
    const char *title =
        visit->visitor->session ? apr_pstrcat(
            r->pool, ap_get_server_name_for_url(r),
            apr_pstrmemdup(r->pool, r->uri, (apr_size_t)(strrchr(r->uri, '/') - r->uri)), NULL)
                                : mxh_site_name(visit->visitor->site, name);

    json_t *frame = json_pack(
        "{so so sb sb ss ss ss so sI sb ss sb s{ss}}", "site_name", mxh_json_line(title), "heading",
        mxh_json_line(apr_pstrcat(r->pool, title, " · mxHeadless console", NULL)),
        "is_administrator", !visit->visitor->session, "is_read_only", visit->visitor->is_read_only,
        "token", visit->visitor->is_read_only ? "" : visit->token, "base", visit->base, "here",
        own_query(visit), "tabs", describe_tabs(visit), "only_subscription",
        (json_int_t)mxh_json_number(visit->choice, "subscription"), "offers_replay",
        strcmp(status, "failed") == 0 && json_array_size(json_object_get(records, "deliveries")),
        "older", older_than ? query_for(visit, status, older_than) : "", "has_findings",
        json_array_size(findings) > 0, "addition", "events", "*");

    json_object_update(page, mxh_json_keep(frame, r->pool));
    reopen_form(visit->form, page);
    mxh_figures_add(page, visit->visitor->site, r->pool);
    mxh_markup_send(r, "console.html", page);
}

static json_t *bad_notice(const char *text)
{
    return json_pack("{so sb}", "text", mxh_json_line(text), "is_bad", true);
}

/* With a fragment of its own, since a browser would keep that of the form. */
static void redirect(const visit_t *visit, const json_t *notice)
{
    request_rec *r = visit->r;

    mxh_seal_leave_notice(r, visit->key, notice);
    apr_table_setn(r->headers_out, "Location",
                   apr_pstrcat(r->pool, "?", own_query(visit), "#notice", NULL));
    apr_table_setn(r->headers_out, "Cache-Control", "no-store");
    r->status = HTTP_SEE_OTHER;
}

/* An owner's key follows from the session alone, so a form outlasts a stop and suits every host. */
static visit_t begin(request_rec *r, const mxh_visitor_t *visitor)
{
    const char *base = visitor->session ? ""
                                        : apr_psprintf(r->pool, "site=%" APR_UINT64_T_FMT "&",
                                                       (apr_uint64_t)visitor->site->id);
    const char *key = visitor->session
                          ? mxh_seal(visitor->session, "mxheadless console", r->pool)
                          : mxh_seal_of_module(apr_pstrcat(r->pool, base, r->user, NULL), r->pool);

    return (visit_t){.r = r,
                     .visitor = visitor,
                     .key = key,
                     .token = mxh_seal(key, "the forms", r->pool),
                     .base = base,
                     .choice = read_choice(r)};
}

int mxh_console_page_serve(request_rec *r, const mxh_visitor_t *visitor)
{
    if (visitor->is_read_only && r->method_number == M_POST) {
        return HTTP_FORBIDDEN;
    }
    visit_t visit = begin(r, visitor);
    int status = r->method_number == M_POST ? read_form(&visit) : OK;

    if (status != OK) {
        return status;
    }
    bool is_forged =
        visit.form && !mxh_seal_matches(mxh_json_text(visit.form, "token"), visit.token);
    if (is_forged) {
        visit.form = NULL;
    }
    mxh_reply_t reply = ask_service(&visit, visit.form);
    json_t *page = reply.answer;

    if (visitor->session && !mxh_json_is_true(page, "is_admitted")) {
        if (!page) {
            ap_log_rerror(APLOG_MARK, APLOG_INFO, 0, r, "the console cannot check a login: %s",
                          reply.error);
        }
        return page ? MXH_PAGE_NOT_ADMITTED : MXH_PAGE_UNANSWERED;
    }
    if (visitor->known) {
        mxh_seal_set_cookie(r, MXH_KNOWN_COOKIE, visitor->known, KNOWN_SECONDS);
    }
    if (!page) {
        page = mxh_json_keep(json_pack("{s[{ss ss so}]}", "findings", "level", "problem", "text",
                                       "The service does not answer", "advice",
                                       mxh_json_line(reply.error)),
                             r->pool);
        r->status = HTTP_SERVICE_UNAVAILABLE;
    }
    else if (is_forged) {
        json_object_set_new(page, "notice",
                            bad_notice("Nothing was done: the form was from an earlier login, or "
                                       "from another page. Try again here."));
        r->status = HTTP_FORBIDDEN;
    }
    else if (visit.form && !json_object_get(page, "findings")) {
        redirect(&visit, json_object_get(page, "notice"));
        return OK;
    }
    else if (visit.form) {
        r->status = HTTP_UNPROCESSABLE_ENTITY;
    }
    else {
        json_object_set(page, "notice", mxh_seal_take_notice(r, visit.key));
    }
    show(&visit, page);
    return OK;
}
