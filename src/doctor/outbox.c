#include "doctor/outbox.h"

#include "actions/deliveries.h"
#include "actions/subscribers.h"
#include "base/clock.h"
#include "webhook/events/event_names.h"
#include "webhook/store/trouble.h"

static void check_events(mxh_doctor_t *doctor, const mxh_subscriber_t *subscriber)
{
    for (int i = 0; subscriber->events && i < subscriber->events->nelts; i++) {
        const char *stored = APR_ARRAY_IDX(subscriber->events, i, const char *);
        apr_array_header_t *names = apr_array_make(doctor->pool, 3, sizeof(const char *));
        const char *fault = mxh_event_names_add(names, mxh_span_trim(mxh_span(stored)));
        const char *exact = apr_array_pstrcat(doctor->pool, names, ',');

        if (fault || strcmp(exact, stored) != 0) {
            mxh_doctor_find(doctor, MXH_PROBLEM, "\"%s\" in %s can never match: %s", stored,
                            subscriber->title,
                            fault ? fault : "PHP compares names exactly, and knows no patterns");
            mxh_doctor_advise_action(doctor, "Edit it, and name its events anew.",
                                     "Run \"mxheadless edit " MXH_ID " --events=%s\".",
                                     subscriber->id, fault ? "NAMES" : exact);
        }
    }
    if (!mxh_subscription_matches(subscriber->events, MXH_SITE_REFRESHED)) {
        mxh_doctor_find(
            doctor, MXH_WARNING,
            "Clear Cache and changed settings do not reach %s: it would miss " MXH_SITE_REFRESHED,
            subscriber->title);
        mxh_doctor_advise_action(
            doctor, "For a front end, edit it and give it * as its events.",
            "For a front end, run \"mxheadless edit " MXH_ID " --events='*'\".", subscriber->id);
    }
}

static void check_extras(mxh_doctor_t *doctor, const mxh_subscriber_t *subscriber)
{
    if (subscriber->extras.is_stale) {
        mxh_doctor_find(
            doctor, MXH_WARNING,
            "The extra headers and former secret of %s are for another URL, and are not used",
            subscriber->title);
        mxh_doctor_advise_action(
            doctor, "Edit it, and give its headers again or remove them.",
            "Run \"mxheadless edit " MXH_ID "\" with --header or --no-headers.", subscriber->id);
    }
}

/* Returns the ids of those that are paused. A site that has had no failure has no table to say so.
 */
static const apr_array_header_t *check_pauses(mxh_doctor_t *doctor)
{
    apr_array_header_t *ids = apr_array_make(doctor->pool, 0, sizeof(apr_int64_t));
    mxh_trouble_t trouble = {0};

    mxh_trouble_survey(&trouble, doctor->db, 0, doctor->pool);
    for (int i = 0; i < trouble.run_count; i++) {
        const mxh_run_t *run = &trouble.runs[i];

        if (run->turn_on) {
            mxh_doctor_find(doctor, MXH_WARNING,
                            "Subscription " MXH_ID " is paused; failures in a row: " MXH_ID,
                            run->subscription, run->failures);
            mxh_doctor_advise(doctor, "Its rows go by themselves once its receiver takes one.");
            APR_ARRAY_PUSH(ids, apr_int64_t) = run->subscription;
        }
    }
    mxh_trouble_destroy(&trouble);
    return ids;
}

static const char *remedy_for_stall(const mxh_doctor_t *doctor)
{
    if (!doctor->knows_httpd) {
        return "httpd sends for a site that is On, not Shadow, and has its database: see the error "
               "log.";
    }
    if (mxh_layers_mode(&doctor->layers) != MXH_ON) {
        return "httpd sends nothing until the site is On: keep the package's worker in cron until "
               "then.";
    }
    return mxh_layers_value(&doctor->layers, MXH_WEBHOOKS).number
               ? "Mend any problem with the database, and see httpd's error log."
               : "The site has \"MxHeadlessWebhooks Off\": switch that on, or run a worker.";
}

static bool check_overdue(mxh_doctor_t *doctor, mxh_action_t *action)
{
    apr_int64_t overdue = mxh_deliveries_count(
        action, &(mxh_filter_t){.status = "pending",
                                .due_before = mxh_clock_unix() - MXH_STALL_SECONDS,
                                .other_than_subscriptions = check_pauses(doctor)});

    if (overdue > 0) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "The backlog is stalled: %s due for over %d s",
                        mxh_deliveries_in_words(overdue, doctor->pool), MXH_STALL_SECONDS);
        mxh_doctor_advise(doctor, "%s", remedy_for_stall(doctor));
    }
    else if (!overdue) {
        mxh_doctor_find(doctor, MXH_FINE, "No delivery is overdue");
    }
    return overdue >= 0;
}

/* A front end has missed the rows of an active subscription. The others were given up on purpose.
 */
static bool check_failed(mxh_doctor_t *doctor, mxh_action_t *action,
                         const apr_array_header_t *active)
{
    apr_int64_t missed =
        mxh_deliveries_count(action, &(mxh_filter_t){.status = "failed", .subscriptions = active});
    apr_int64_t others = mxh_deliveries_count(
        action, &(mxh_filter_t){.status = "failed", .other_than_subscriptions = active});

    if (missed > 0) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "%s failed for good",
                        mxh_deliveries_in_words(missed, doctor->pool));
        mxh_doctor_advise_action(
            doctor, "A delivery shows the receiver's answer. Mend the cause, and then replay.",
            "\"mxheadless deliveries --status=failed\" says why, and \"mxheadless "
            "replay --failed\" tries again.");
    }
    if (others > 0) {
        mxh_doctor_find(doctor, MXH_WARNING,
                        "%s failed for subscriptions that are disabled or gone",
                        mxh_deliveries_in_words(others, doctor->pool));
        mxh_doctor_advise_action(
            doctor, "They can be replayed once their subscription is active.",
            "Enable and replay them, or delete them with \"mxheadless prune --failed\".");
    }
    return missed >= 0 && others >= 0;
}

/* Returns their ids, or NULL. */
static const apr_array_header_t *check_subscriptions(mxh_doctor_t *doctor, mxh_action_t *action)
{
    apr_array_header_t *ids = apr_array_make(doctor->pool, 4, sizeof(apr_int64_t));

    if (!(doctor->subscribers = mxh_subscribers_active(action))) {
        return NULL;
    }
    mxh_doctor_find(doctor, MXH_FINE, "Active subscriptions: %d", doctor->subscribers->nelts);
    for (int i = 0; i < doctor->subscribers->nelts; i++) {
        const mxh_subscriber_t *subscriber =
            &APR_ARRAY_IDX(doctor->subscribers, i, mxh_subscriber_t);

        check_events(doctor, subscriber);
        check_extras(doctor, subscriber);
        APR_ARRAY_PUSH(ids, apr_int64_t) = subscriber->id;
    }
    return ids;
}

void mxh_doctor_check_outbox(mxh_doctor_t *doctor)
{
    mxh_action_t action = {.db = doctor->db, .pool = doctor->pool};
    const apr_array_header_t *active = check_subscriptions(doctor, &action);

    if (!active || !check_overdue(doctor, &action) || !check_failed(doctor, &action, active)) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "Cannot read the webhooks: %s", action.fault);
        mxh_doctor_advise(doctor, "Check the database's own log, and the database user's rights.");
    }
}
