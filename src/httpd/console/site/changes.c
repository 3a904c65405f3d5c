#include "httpd/console/site/changes.h"

#include <apr_cstr.h>

#include "actions/deliveries.h"
#include "actions/fields.h"
#include "control/wire.h"
#include "httpd/console/site/records.h"

#define MAX_HEADER_LINES 100

typedef struct {
    mxh_action_t *action;
    const json_t *form;
    const mxh_subscriber_t *subscriber;
    mxh_change_notice_t *notice;
} change_t;

apr_int64_t mxh_changes_id(const json_t *form)
{
    apr_int64_t id;

    return mxh_text_integer(mxh_json_text(form, "id"), &id) && id > 0 ? id : 0;
}

static MXH_PRINTF(2, 3) bool tell(const change_t *change, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    change->notice->text = apr_pvsprintf(change->action->pool, format, arguments);
    va_end(arguments);
    return true;
}

static bool read_headers(const change_t *change, const apr_array_header_t **typed,
                         mxh_span_t *lines)
{
    *typed =
        apr_cstr_split(mxh_json_text(change->form, "headers"), "\r\n", true, change->action->pool);
    return (*typed)->nelts > MAX_HEADER_LINES
               ? mxh_action_reject(change->action, "there are over %d headers", MAX_HEADER_LINES)
               : mxh_field_headers(change->action, "header", *typed, lines);
}

/* NULL for a field that is as it was `shown`. */
static const char *changed(const change_t *change, const json_t *shown, const char *name)
{
    const char *typed = mxh_json_text(change->form, name);

    return shown && strcmp(typed, mxh_json_text(shown, name)) == 0 ? NULL : typed;
}

static bool read_fields(const change_t *change, const json_t *shown, mxh_subscription_t *fields)
{
    const char *name = changed(change, shown, "name"), *url = changed(change, shown, "url");
    const char *events = changed(change, shown, "events");
    mxh_action_t *action = change->action;

    if (url && strstr(url, "***")) {
        return mxh_action_reject(action,
                                 "the URL still has *** for a hidden part: type that in full");
    }
    return (!name || mxh_field_name(action, "the name", name, &fields->name))
           && (!url || mxh_field_url(action, "the URL", url, &fields->url))
           && (!events || mxh_field_events(action, events, &fields->events));
}

static bool read_secret(const change_t *change, const char **secret)
{
    return mxh_field_secret(change->action, "the secret", mxh_json_text(change->form, "secret"),
                            secret);
}

static bool add(const change_t *change)
{
    mxh_subscription_t request = {.is_active = true};
    const apr_array_header_t *typed;
    mxh_span_t headers = {0};

    if (!read_fields(change, NULL, &request) || !read_headers(change, &typed, &headers)
        || !read_secret(change, &request.secret)
        || !mxh_subscriber_add(change->action, &request, headers)) {
        return false;
    }
    change->notice->secret = request.secret;
    return tell(change,
                "Added subscription " MXH_ID
                " (%s). Its receiver checks X-MxHeadless-Signature with this secret:",
                request.id, request.name);
}

static bool edit(const change_t *change)
{
    apr_pool_t *pool = change->action->pool;
    mxh_edit_t edit = {.change.id = change->subscriber->id,
                       .drops_headers = *mxh_json_text(change->form, "drop_headers")};
    apr_int64_t retargeted;

    return read_fields(change, mxh_json_keep(mxh_records_fields(change->subscriber, pool), pool),
                       &edit.change)
           && read_headers(change, &edit.headers, &(mxh_span_t){0})
           && mxh_subscriber_edit(change->action, &edit, &retargeted)
           && tell(change, "Saved subscription " MXH_ID "%s.", edit.change.id,
                   retargeted > 0 ? ", and its queued deliveries with it" : "");
}

static bool rotate(const change_t *change)
{
    apr_int64_t id = change->subscriber->id;
    bool overlaps = *mxh_json_text(change->form, "overlap");
    mxh_rotation_t rotation;
    const char *secret;

    if (!read_secret(change, &secret)
        || !mxh_subscriber_rotate(change->action, id, secret, overlaps ? MXH_DEFAULT_OVERLAP_MS : 0,
                                  &rotation)) {
        return false;
    }
    change->notice->secret = secret;
    return mxh_subscriber_retarget(change->action, id) >= 0
           && tell(
               change,
               "Rotated the secret of %s. %sGive it to the receiver %s:", change->subscriber->title,
               rotation.cuts_overlap ? "The one from before the last rotation no longer serves. "
                                     : "",
               rotation.overlap_until ? "within 24 hours" : "now, since no other serves");
}

static bool stop(const change_t *change, apr_int64_t failed, const char *done)
{
    const char *queue = mxh_deliveries_in_words(failed, change->action->pool);

    return failed >= 0
           && tell(change, "%s %s%s%s.", done, change->subscriber->title,
                   failed ? ", and failed its queue of " : "", failed ? queue : "");
}

static bool pause_subscriber(const change_t *change)
{
    return stop(change, mxh_subscriber_disable(change->action, change->subscriber->id), "Paused");
}

static bool remove_subscriber(const change_t *change)
{
    return stop(change, mxh_subscriber_remove(change->action, change->subscriber->id), "Removed");
}

static bool resume(const change_t *change)
{
    return mxh_subscriber_enable(change->action, change->subscriber->id)
           && tell(change, "Resumed %s. Its failed deliveries stay failed until you replay them.",
                   change->subscriber->title);
}

static bool replay(const change_t *change)
{
    apr_array_header_t *ids = apr_array_make(change->action->pool, 1, sizeof(apr_int64_t));
    apr_int64_t id = mxh_changes_id(change->form);

    APR_ARRAY_PUSH(ids, apr_int64_t) = id;
    return mxh_deliveries_replay(change->action, ids) >= 0
           && tell(change, "Queued delivery " MXH_ID " again.", id);
}

static bool replay_failed(const change_t *change)
{
    const mxh_filter_t filter = {.status = "failed", .subscription = mxh_changes_id(change->form)};
    mxh_filter_t others;
    apr_int64_t queued = mxh_deliveries_replay_all(change->action, &filter, &others);
    apr_int64_t left = queued < 0 ? -1 : mxh_deliveries_count(change->action, &others);

    return left >= 0
           && tell(change, "Queued %s again.%s",
                   mxh_deliveries_in_words(queued, change->action->pool),
                   left ? " Those of a paused or removed subscription stay failed." : "");
}

bool mxh_changes_make(mxh_action_t *action, const json_t *form, mxh_change_notice_t *notice)
{
    static const struct {
        const char *name;
        bool (*make)(const change_t *change);
        bool has_subscriber;
    } kinds[] = {
        {"add", add, false},       {"edit", edit, true},
        {"rotate", rotate, true},  {"pause", pause_subscriber, true},
        {"resume", resume, true},  {"remove", remove_subscriber, true},
        {"replay", replay, false}, {"replay_failed", replay_failed, false},
    };
    change_t change = {.action = action, .form = form, .notice = notice};

    for (apr_size_t i = 0; i < MXH_COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, mxh_json_text(form, "do")) == 0) {
            return (!kinds[i].has_subscriber
                    || (change.subscriber = mxh_subscriber_with_id(action, mxh_changes_id(form))))
                   && kinds[i].make(&change);
        }
    }
    return mxh_action_reject(action, "the form asks for nothing that the console does");
}
