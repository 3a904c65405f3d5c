#include "httpd/console/site/answer.h"

#include <apr_lib.h>

#include "actions/receivers.h"
#include "base/clock.h"
#include "control/examination.h"
#include "httpd/console/site/changes.h"
#include "httpd/console/site/records.h"
#include "httpd/console/site/seals.h"
#include "httpd/console/site/wording.h"
#include "httpd/gate/unblock.h"
#include "modx/managers.h"

/* The site's look-ups and webhooks wait for as long as a change of many rows goes on. */
#define LONGEST_CHANGE MXH_SEC(5)
#define LONGEST_PING_MS 30000

#define FINDINGS_SHOWN 20

/* So that a notice fits into a cookie. */
#define NOTICE_SIZE 1024

typedef struct {
    mxh_inquiry_t *inquiry;
    const json_t *form;
    json_t *answer;
    mxh_action_t action;
    mxh_change_notice_t notice;
    const mxh_subscriber_t *subscriber; /* to be pinged */
} work_t;

const char *mxh_console_proof(apr_pool_t *pool)
{
    return mxh_seal_of_module("the console asks", pool);
}

static bool check_login(void *data, const mxh_workplace_t *workplace)
{
    work_t *work = data;
    mxh_inquiry_t *inquiry = work->inquiry;
    const char *name;

    if (!mxh_managers_find_sudo(workplace->db, mxh_json_text(inquiry->question, "session"), &name,
                                inquiry->pool)) {
        return mxh_inquiry_fail(inquiry, "%s", mxh_db_error(workplace->db));
    }
    inquiry->is_trusted = name != NULL;
    if (name) {
        json_object_set_new(work->answer, "manager_name", mxh_json_line(name));
    }
    return true;
}

static bool read_records(void *data, const mxh_workplace_t *workplace)
{
    work_t *work = data;

    work->action.db = workplace->db;
    json_t *records = mxh_records_read(&work->action, work->inquiry->site,
                                       json_object_get(work->inquiry->question, "choice"));
    return records && json_object_set_new(work->answer, "records", records) == 0;
}

static bool make_change(void *data, const mxh_workplace_t *workplace)
{
    work_t *work = data;

    work->action.db = workplace->db;
    work->action.deadline = mxh_clock_steady() + LONGEST_CHANGE;
    return mxh_changes_make(&work->action, work->form, &work->notice);
}

static bool find_subscriber(void *data, const mxh_workplace_t *workplace)
{
    work_t *work = data;

    work->action.db = workplace->db;
    work->subscriber = mxh_subscriber_with_id(&work->action, mxh_changes_id(work->form));
    return work->subscriber != NULL;
}

/* False with the reason in the action. */
static bool run(work_t *work, mxh_job_fn *job)
{
    work->action.fault = NULL;
    return mxh_inquiry_run_job(work->inquiry, job, work)
               ? !work->action.fault
               : mxh_action_fail(&work->action, "%s", work->inquiry->error);
}

static void ping(work_t *work)
{
    const mxh_site_view_t *view = mxh_inquiry_view(work->inquiry, work->inquiry->site);
    apr_pool_t *pool = work->action.pool;

    if (!view) {
        mxh_action_fail(&work->action, "httpd's configuration no longer has this site");
    }
    if (!view || !run(work, find_subscriber)) {
        return;
    }
    mxh_policy_t policy = mxh_policy_from_settings(&view->settings);
    mxh_delivery_t *sent = mxh_subscriber_make_ping(work->subscriber, pool);
    const char *title = work->subscriber->title;
    apr_time_t began = mxh_clock_steady();

    policy.timeout_ms = MXH_MIN(policy.timeout_ms, LONGEST_PING_MS);
    mxh_pings_send(&sent, 1, &policy, NULL);
    if (sent->outcome == MXH_DELIVERED) {
        work->notice.text =
            apr_psprintf(pool, "Pinged %s in " MXH_ID " ms: %s", title,
                         (apr_int64_t)apr_time_as_msec(mxh_clock_steady() - began), sent->error);
    }
    else {
        mxh_action_fail(&work->action, "the ping of %s failed: %s%s", title, sent->error,
                        sent->is_guarded ? ". Only the server's administrator can allow that, with "
                                           "MxHeadlessWebhookAllowNetworks"
                                         : "");
    }
    mxh_delivery_destroy(sent);
}

static void unblock(work_t *work)
{
    const char *typed = mxh_json_text(work->form, "address");
    mxh_address_t address;

    if (!mxh_address_parse(mxh_span(typed), &address)) {
        mxh_action_reject(&work->action, "that is not an IP address");
    }
    else if (mxh_unblock(work->inquiry->site, &address, work->action.pool).is_unshared) {
        mxh_action_fail(&work->action, "unblocked %s on this host only: memcached did not answer",
                        typed);
    }
    else {
        work->notice.text = apr_psprintf(work->action.pool, "Unblocked %s.", typed);
    }
}

static json_t *sentence(const char *text, apr_pool_t *pool)
{
    char *copy =
        apr_pstrdup(pool, json_string_value(mxh_json_keep(mxh_wording_masked(text, pool), pool)));
    char cut[NOTICE_SIZE];

    *copy = (char)apr_toupper(*copy);
    mxh_text_clean(cut, sizeof(cut), mxh_span(copy));
    return json_string(cut);
}

static void act(work_t *work)
{
    const char *verb = mxh_json_text(work->form, "do");
    const mxh_action_t *action = &work->action;

    if (strcmp(verb, "ping") == 0) {
        ping(work);
    }
    else if (strcmp(verb, "unblock") == 0) {
        unblock(work);
    }
    else {
        run(work, make_change);
        mxh_registry_wake(work->inquiry->host->registry, work->inquiry->site->database);
    }
    json_object_set_new(
        work->answer, "notice",
        json_pack("{so sb ss}", "text",
                  sentence(action->fault ? action->fault : work->notice.text, action->pool),
                  "is_bad", action->fault != NULL, "secret",
                  work->notice.secret ? work->notice.secret : ""));
}

/* The worst first. */
static json_t *describe_findings(const mxh_doctor_t *doctor)
{
    json_t *list = json_array();

    for (mxh_grade_t grade = MXH_PROBLEM; grade > MXH_FINE; grade--) {
        for (int i = 0; i < doctor->findings->nelts && json_array_size(list) < FINDINGS_SHOWN;
             i++) {
            const mxh_finding_t *finding = &APR_ARRAY_IDX(doctor->findings, i, mxh_finding_t);

            if (finding->grade == grade) {
                json_array_append_new(list, json_pack("{ss so so}", "level",
                                                      grade == MXH_PROBLEM ? "problem" : "warning",
                                                      "text", mxh_json_line(finding->text),
                                                      "advice", mxh_json_line(finding->advice)));
            }
        }
    }
    return list;
}

static void read_page(work_t *work)
{
    const mxh_doctor_t *doctor = mxh_examine_for_console(work->inquiry);
    int count = doctor->counts[MXH_PROBLEM] + doctor->counts[MXH_WARNING];

    json_object_set_new(work->answer, "findings", describe_findings(doctor));
    json_object_set_new(work->answer, "more_findings",
                        json_integer(MXH_MAX(count - FINDINGS_SHOWN, 0)));
    if (work->inquiry->site->database && !run(work, read_records)) {
        json_object_set_new(work->answer, "unread",
                            sentence(work->action.fault, work->action.pool));
    }
}

static json_t *answer(mxh_inquiry_t *inquiry)
{
    work_t work = {.inquiry = inquiry,
                   .form = json_object_get(inquiry->question, "form"),
                   .answer = mxh_json_keep(json_object(), inquiry->pool),
                   .action.pool = inquiry->pool};

    /* Tenants' scripts may run as httpd's user, so the caller's user proves nothing. */
    if (!mxh_seal_matches(mxh_json_text(inquiry->question, "proof"),
                          mxh_console_proof(inquiry->pool))) {
        return mxh_inquiry_fail(inquiry, "the question is not the console's own");
    }
    inquiry->is_trusted = mxh_json_is_true(inquiry->question, "is_administrator");
    if (!inquiry->is_trusted
        && (!mxh_inquiry_run_job(inquiry, check_login, &work) || inquiry->error)) {
        return NULL;
    }
    if (!inquiry->is_trusted) {
        return json_object();
    }
    if (work.form) {
        act(&work);
    }
    /* A mistake in a form comes back on the page, with what was typed. */
    if (!work.form || work.action.is_bad_input) {
        read_page(&work);
    }
    json_object_set_new(work.answer, "is_admitted", json_true());
    inquiry->error = NULL;
    return json_incref(work.answer);
}

const mxh_operation_t mxh_console_operation = {"console", MXH_ACCESS_OWN_CHECK, answer};
