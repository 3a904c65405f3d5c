#include "webhook/events/event.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <apr_escape.h>
#include <apr_general.h>
#include <apr_lib.h>
#include <apr_strings.h>
#include <jansson.h>

#include "base/text.h"

void mxh_event_make_id(char id[MXH_EVENT_ID_SIZE])
{
    unsigned char bytes[MXH_EVENT_ID_SIZE / 2];

    if (apr_generate_random_bytes(bytes, sizeof(bytes)) != APR_SUCCESS) {
        abort();
    }
    apr_escape_hex(id, bytes, sizeof(bytes), 0, NULL);
}

const char *mxh_event_type(const mxh_event_t *event, apr_pool_t *pool)
{
    return apr_pstrcat(pool, event->object, ".", event->action, NULL);
}

const char *mxh_event_time(apr_time_t time, apr_pool_t *pool)
{
    apr_time_exp_t t;

    apr_time_exp_gmt(&t, time);
    return apr_psprintf(pool, "%04d-%02d-%02dT%02d:%02d:%02d+00:00", t.tm_year + 1900, t.tm_mon + 1,
                        t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec);
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static bool has_parent(const mxh_event_t *event)
{
    return event->parent > 0 && strcmp(event->action, "created") != 0;
}

static const char *without_outer_slashes(const char *uri, apr_pool_t *pool)
{
    mxh_span_t inner = mxh_span_chop(mxh_span(uri + strspn(uri, "/")), '/');

    return apr_pstrmemdup(pool, inner.data, inner.size);
}

static void add_tag(json_t *tags, const char *kind, const char *value, apr_pool_t *pool)
{
    json_t *tag =
        json_string(apr_pstrcat(pool, "mxheadless:", kind, value ? ":" : "", value, NULL));

    for (size_t i = 0; i < json_array_size(tags); i++) {
        if (json_equal(json_array_get(tags, i), tag)) {
            json_decref(tag);
            return;
        }
    }
    json_array_append_new(tags, tag);
}

static json_t *make_tags(const mxh_event_t *event, apr_pool_t *pool)
{
    json_t *tags = json_array();

    add_tag(tags, event->object, NULL, pool);
    if (unless_empty(event->context)) {
        add_tag(tags, "context", event->context, pool);
    }
    if (unless_empty(event->id)) {
        add_tag(tags, event->object, event->id, pool);
    }
    if (unless_empty(event->uri)) {
        add_tag(tags, "uri", without_outer_slashes(event->uri, pool), pool);
    }
    if (has_parent(event)) {
        add_tag(tags, event->object, apr_psprintf(pool, "%" APR_INT64_T_FMT, event->parent), pool);
    }
    if (strcmp(mxh_event_type(event, pool), "resources.deleted") == 0) {
        add_tag(tags, event->object, "list", pool);
    }
    return tags;
}

static json_t *make_data(const mxh_event_t *event)
{
    json_t *data = json_pack("{ss ss ss}", "object", event->object, "action", event->action, "id",
                             event->id ? event->id : "");
    int failed = 0;

    if (unless_empty(event->context)) {
        failed |= json_object_set_new(data, "context", json_string(event->context));
    }
    if (unless_empty(event->uri)) {
        failed |= json_object_set_new(data, "uri", json_string(event->uri));
    }
    if (has_parent(event)) {
        failed |= json_object_set_new(data, "parent", json_integer(event->parent));
    }
    if (failed) {
        json_decref(data);
        return NULL;
    }
    return data;
}

/* jansson writes \u escapes in upper case, and PHP in lower. */
static char *lower_escapes(char *json)
{
    for (char *c = strchr(json, '\\'); c; c = strchr(c + 2, '\\')) {
        for (int i = 2; c[1] == 'u' && i < 6; i++) {
            c[i] = (char)apr_tolower(c[i]);
        }
    }
    return json;
}

const char *mxh_event_payload(const mxh_event_t *event, const char *id, apr_time_t created_at,
                              apr_pool_t *pool)
{
    json_t *data = make_data(event);

    if (!data) {
        return NULL;
    }
    json_t *root = json_pack("{ss ss ss so s{so}}", "id", id, "type", mxh_event_type(event, pool),
                             "created_at", mxh_event_time(created_at, pool), "data", data, "meta",
                             "revalidate", make_tags(event, pool));
    char *json = json_dumps(root, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ESCAPE_SLASH);
    const char *payload = json ? lower_escapes(apr_pstrdup(pool, json)) : NULL;

    free(json);
    json_decref(root);
    return payload;
}
