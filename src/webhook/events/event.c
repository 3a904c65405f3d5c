#include "webhook/events/event.h"

#include <stdlib.h>
#include <string.h>

#include <apr_escape.h>
#include <apr_general.h>
#include <apr_lib.h>
#include <apr_strings.h>
#include <jansson.h>

#include "base/digest.h"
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

static void add_context_tag(json_t *tags, const char *context, apr_pool_t *pool)
{
    if (unless_empty(context)) {
        add_tag(tags, "context", context, pool);
    }
}

static void add_uri_tag(json_t *tags, const char *uri, apr_pool_t *pool)
{
    if (unless_empty(uri)) {
        add_tag(tags, "uri", without_outer_slashes(uri, pool), pool);
    }
}

static void add_parent_tag(json_t *tags, const char *object, apr_int64_t parent, apr_pool_t *pool)
{
    if (parent > 0) {
        add_tag(tags, object, apr_psprintf(pool, "%" APR_INT64_T_FMT, parent), pool);
    }
}

/* The package's tags come first, in its order. */
static json_t *make_tags(const mxh_event_t *event, apr_pool_t *pool)
{
    const char *type = mxh_event_type(event, pool);
    bool is_refresh = strcmp(type, MXH_SITE_REFRESHED) == 0;
    const mxh_resource_details_t *details = event->details;
    json_t *tags = json_array();

    add_tag(tags, event->object, NULL, pool);
    add_context_tag(tags, event->context, pool);
    if (unless_empty(event->id)) {
        add_tag(tags, event->object, event->id, pool);
    }
    add_uri_tag(tags, event->uri, pool);
    if (has_parent(event) || details) {
        add_parent_tag(tags, event->object, event->parent, pool);
    }
    if (is_refresh || event->affects_resources) {
        add_tag(tags, "resources", NULL, pool);
    }
    if (is_refresh || details || strcmp(type, "resources.deleted") == 0) {
        add_tag(tags, "resources", "list", pool);
    }
    if (details) {
        add_uri_tag(tags, details->former_uri, pool);
        add_parent_tag(tags, event->object, details->former_parent, pool);
        add_context_tag(tags, details->former_context, pool);
    }
    return tags;
}

/* These two return non-zero on failure, as jansson's functions do. */
static int set_if_changed(json_t *previous, const char *key, const char *former, const char *text)
{
    return strcmp(former, text) != 0 && json_object_set_new(previous, key, json_string(former));
}

static int add_details(json_t *data, const mxh_event_t *event)
{
    const mxh_resource_details_t *details = event->details;
    json_t *previous = json_object();
    int failed = json_object_set_new(data, "published", json_boolean(details->is_published));

    failed |= set_if_changed(previous, "uri", details->former_uri, event->uri);
    if (details->former_parent != event->parent) {
        failed |= json_object_set_new(previous, "parent", json_integer(details->former_parent));
    }
    failed |= set_if_changed(previous, "context", details->former_context, event->context);
    if (json_object_size(previous)) {
        failed |= json_object_set(data, "previous", previous);
    }
    json_decref(previous);
    return failed;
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
    if (event->details) {
        failed |= add_details(data, event);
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

static apr_uint64_t digest_of(const json_t *value)
{
    return json_is_string(value) ? mxh_digest(json_string_value(value), json_string_length(value))
                                 : 0;
}

bool mxh_event_read(const char *payload, apr_int64_t *id, apr_uint64_t *gist)
{
    json_t *root = json_loads(payload, 0, NULL);
    const json_t *tags = json_object_get(json_object_get(root, "meta"), "revalidate");
    const char *text = json_string_value(json_object_get(json_object_get(root, "data"), "id"));
    bool has_id = text && mxh_text_integer(text, id) && *id > 0;

    *gist = digest_of(json_object_get(root, "type"));
    for (size_t i = 0; i < json_array_size(tags); i++) {
        *gist += digest_of(json_array_get(tags, i));
    }
    json_decref(root);
    return has_id;
}
