#include "webhook/events/announcer.h"

#include <apr_strings.h>

#include "webhook/events/announced.h"

/* Bounds a transaction. A larger family's new order gives an event for each such part. */
#define MAX_SIBLINGS 5000

#define NOTICE_DELAY_SECONDS 5

static const char *const objects[MXH_KIND_COUNT] = {
    [MXH_KIND_CHUNK] = "chunks",        [MXH_KIND_SNIPPET] = "snippets",
    [MXH_KIND_TEMPLATE] = "templates",  [MXH_KIND_TV] = "tvs",
    [MXH_KIND_CATEGORY] = "categories", [MXH_KIND_CONTENT_TYPE] = "content_types",
    [MXH_KIND_RESOURCE] = "resources",
};

bool mxh_announcer_begin(mxh_announcer_t *announcer)
{
    announcer->present = apr_array_make(announcer->pool, 16, sizeof(mxh_item_t));
    announcer->gone = apr_array_make(announcer->pool, 16, sizeof(apr_int64_t));
    announcer->reordered = apr_array_make(announcer->pool, 4, sizeof(mxh_place_t));
    announcer->emitter = mxh_emitter_create(announcer->db, announcer->pool);
    return announcer->emitter != NULL;
}

static bool queue(mxh_announcer_t *announcer, const mxh_event_t *event, apr_int64_t due_on)
{
    int added = mxh_emitter_add(announcer->emitter, event, due_on);

    announcer->has_queued |= added > 0;
    return added >= 0;
}

/* For what the package does not know of, and so may still answer from its cache. */
static bool queue_twice(mxh_announcer_t *announcer, const mxh_event_t *event)
{
    return queue(announcer, event, 0)
           && (!announcer->repeat_on || queue(announcer, event, announcer->repeat_on));
}

static mxh_event_t describe(const mxh_announcer_t *announcer, const mxh_change_t *change)
{
    const mxh_item_t *was = change->was, *is = change->is;
    mxh_place_t former = was ? was->place : (mxh_place_t){"", "", 0};
    mxh_place_t place = is ? is->place : former;
    mxh_event_t event = {
        .object = objects[announcer->kind],
        .action = !is || is->is_deleted ? "deleted" : (was ? "updated" : "created"),
        .id = apr_psprintf(announcer->pool, MXH_ID, change->id),
        .context = place.context,
        .uri = place.uri,
        .parent = place.parent,
        .affects_resources = announcer->kind == MXH_KIND_TEMPLATE || announcer->kind == MXH_KIND_TV,
    };

    if (announcer->kind == MXH_KIND_RESOURCE) {
        former = was ? former : place;
        mxh_resource_details_t details = {is && is->is_published, former.context, former.uri,
                                          former.parent};

        event.details = apr_pmemdup(announcer->pool, &details, sizeof(details));
    }
    return event;
}

static bool has_parent_changed(const mxh_announcer_t *announcer, const mxh_place_t *place)
{
    for (int i = 0; i < announcer->changes->nelts; i++) {
        const mxh_change_t *change = &APR_ARRAY_IDX(announcer->changes, i, mxh_change_t);

        if (change->id == place->parent && !mxh_change_is_only_order(change)) {
            return true;
        }
    }
    return false;
}

static bool queue_for_parent(mxh_announcer_t *announcer, const mxh_place_t *child)
{
    apr_array_header_t *ids = apr_array_make(announcer->pool, 1, sizeof(apr_int64_t));
    mxh_item_t root = {.place = {child->context, "", 0}, .is_published = true};

    APR_ARRAY_PUSH(ids, apr_int64_t) = child->parent;
    const apr_array_header_t *found = mxh_content_read(
        announcer->content, announcer->db,
        &(mxh_slice_t){.kind = MXH_KIND_RESOURCE, .ids = ids, .with_details = true},
        announcer->pool);
    if (!found) {
        return false;
    }
    const mxh_item_t *parent = found->nelts ? &APR_ARRAY_IDX(found, 0, mxh_item_t) : &root;
    mxh_event_t event = describe(announcer, &(mxh_change_t){child->parent, parent, parent});
    return queue_twice(announcer, &event);
}

/* Records the whole family's order at once, so that siblings in later batches find no change. */
static bool add_order(mxh_announcer_t *announcer, const mxh_place_t *place)
{
    apr_pool_t *scratch;

    for (int i = 0; i < announcer->reordered->nelts; i++) {
        const mxh_place_t *done = &APR_ARRAY_IDX(announcer->reordered, i, mxh_place_t);

        if (done->parent == place->parent && strcmp(done->context, place->context) == 0) {
            return true;
        }
    }
    APR_ARRAY_PUSH(announcer->reordered, mxh_place_t) = *place;

    apr_pool_create(&scratch, announcer->pool);
    bool is_saved = mxh_announced_save_order(announcer->db, place, MAX_SIBLINGS, scratch);
    apr_pool_destroy(scratch);
    return is_saved && (has_parent_changed(announcer, place) || queue_for_parent(announcer, place));
}

/* Its event follows its write at once. Any other came before a later save, or from `emit`. */
static bool is_known_to_package(const mxh_change_t *change, const mxh_notice_t *notice)
{
    return notice->outbox_id
           && (!change->is
               || (change->is->saved_on > 0 && change->is->saved_on <= notice->created_on
                   && notice->created_on - change->is->saved_on <= NOTICE_DELAY_SECONDS));
}

static bool add_known_to_package(mxh_announcer_t *announcer, const mxh_change_t *change,
                                 const mxh_notice_t *notice)
{
    mxh_event_t event = describe(announcer, change);
    const char *payload = mxh_event_payload(&event, "", 0, announcer->pool);
    const mxh_item_t *was = change->was, *is = change->is;
    apr_uint64_t gist;
    apr_int64_t id;

    announcer->may_have_spread |= !was || !is || was->place.parent != is->place.parent
                                  || was->menuindex != is->menuindex || is->is_deleted
                                  || strcmp(was->place.uri, is->place.uri) != 0;
    return (payload && mxh_event_read(payload, &id, &gist) && gist == notice->gist)
           || queue(announcer, &event, 0);
}

bool mxh_announcer_add(mxh_announcer_t *announcer, const mxh_change_t *change,
                       const mxh_notice_t *notice)
{
    const mxh_event_t refresh = {.object = "site", .action = "refreshed"};

    if (change->is) {
        APR_ARRAY_PUSH(announcer->present, mxh_item_t) = *change->is;
    }
    else {
        APR_ARRAY_PUSH(announcer->gone, apr_int64_t) = change->id;
    }
    if (announcer->kind == MXH_KIND_CLEARING) {
        /* That empties the package's cache too. */
        return queue(announcer, &refresh, 0);
    }
    if (announcer->kind == MXH_KIND_SITE) {
        return queue_twice(announcer, &refresh);
    }
    if (change->is && mxh_change_is_only_order(change)) {
        return add_order(announcer, &change->is->place);
    }
    if (is_known_to_package(change, notice)) {
        return add_known_to_package(announcer, change, notice);
    }
    mxh_event_t event = describe(announcer, change);
    return queue_twice(announcer, &event);
}

bool mxh_announcer_end(mxh_announcer_t *announcer)
{
    return mxh_emitter_flush(announcer->emitter)
           && mxh_announced_save(announcer->db, announcer->kind, announcer->present,
                                 announcer->pool)
           && mxh_announced_forget(announcer->db, announcer->kind, announcer->gone,
                                   announcer->pool);
}
