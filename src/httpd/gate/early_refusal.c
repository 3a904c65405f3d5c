#include "httpd/gate/early_refusal.h"

#include <http_core.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/util.h"
#include "httpd/config/retained.h"
#include "httpd/gate/response.h"

#define CAPACITY 8192
#define LIFETIME MXH_SEC(1)
#define MAX_STEM_BYTES 255

typedef struct {
    apr_time_t since, until;
    mxh_site_t *site;
    apr_int64_t max_uri_bytes;
    apr_uint32_t limit, reset;
    apr_size_t prefix_size, stem_size;
    bool stem_is_directory;
    char prefix[MXH_MAX_PREFIX_BYTES];
    /* The file name where the walk stopped. Any name under it has the same configuration, unless
     * it is a directory, in which there may be more to walk. */
    char stem[MAX_STEM_BYTES + 1];
} record_t;

static mxh_table_t *refusals;
static atomic_llong *valid_until; /* no refusal is valid beyond this time */
static int generation;

bool mxh_early_attach(server_rec *main_server)
{
    generation = ap_state_query(AP_SQ_CONFIG_GEN);
    refusals = mxh_retain_table(main_server, "early refusals", CAPACITY, sizeof(record_t));
    valid_until =
        mxh_retain_memory(main_server, "the last early refusal", sizeof(*valid_until), NULL);
    return refusals && valid_until;
}

static bool is_plain(const request_rec *r, const mxh_headers_t *headers)
{
    return !r->prev && !r->proxyreq && r->filename && r->method_number != M_OPTIONS
           && !headers->origin && !headers->api_key && !headers->authorization
           && !headers->body_length;
}

static apr_uint64_t peer_key(request_rec *r)
{
    mxh_address_t peer;

    mxh_address_from_socket((const struct sockaddr *)&r->useragent_addr->sa, &peer);
    return mxh_address_key(&peer, (apr_uintptr_t)r->server, (apr_uint64_t)generation,
                           mxh_root_digest(r));
}

static apr_uint64_t proxied_key(apr_uint64_t peer, const char *forwarded_for)
{
    return mxh_digest_join(peer,
                           forwarded_for ? mxh_digest(forwarded_for, strlen(forwarded_for)) : 0);
}

void mxh_early_remember(request_rec *r, const mxh_headers_t *headers, const mxh_request_t *state,
                        const mxh_settings_t *settings, const mxh_blob_t *prefix, bool via_proxy)
{
    mxh_slot_t slot;

    if (state->is_irregular || !state->site || !is_plain(r, headers)
        || strlen(r->filename) > MAX_STEM_BYTES) {
        return;
    }
    apr_uint64_t key = via_proxy ? proxied_key(peer_key(r), headers->forwarded_for) : peer_key(r);
    apr_time_t now = apr_time_now();
    apr_time_t until = MXH_MIN(now + LIFETIME, apr_time_from_sec(state->reset));

    if (!mxh_table_claim(refusals, key, mxh_site_holder(state->site),
                         (apr_uint32_t)apr_time_sec(now), &slot)) {
        return;
    }
    record_t *record = slot.value;
    *record = (record_t){.since = now,
                         .until = until,
                         .site = state->site,
                         .max_uri_bytes = mxh_number(settings, MXH_MAX_URI_BYTES),
                         .limit = state->limit,
                         .reset = state->reset,
                         .prefix_size = prefix->size,
                         .stem_size = strlen(r->filename),
                         .stem_is_directory = r->finfo.filetype == APR_DIR};
    memcpy(record->prefix, prefix->data, record->prefix_size);
    memcpy(record->stem, r->filename, record->stem_size);
    slot.entry->expires = (apr_uint32_t)apr_time_sec(until) + 1;
    mxh_table_release(&slot);
    *valid_until = now + LIFETIME;
}

static bool recall(apr_uint64_t key, apr_time_t now, record_t *record)
{
    return mxh_table_read(refusals, key, (apr_uint32_t)apr_time_sec(now), record, sizeof(*record))
           && now < record->until && now > record->since - LIFETIME;
}

static bool is_under_stem(const char *filename, const record_t *record)
{
    if (strncmp(filename, record->stem, record->stem_size) != 0) {
        return false;
    }
    const char *rest = filename + record->stem_size;
    return !*rest || (*rest == '/' && !record->stem_is_directory);
}

int mxh_early_refuse(request_rec *r)
{
    mxh_target_t target = mxh_target_of(r);
    mxh_headers_t headers;
    mxh_route_t route;
    record_t record;

    if (r->request_time >= *valid_until || r->main || !mxh_route_is_possible(&target)) {
        return DECLINED;
    }
    mxh_headers_read(r, &headers);

    apr_uint64_t peer = peer_key(r);
    apr_time_t now = apr_time_now();
    if (!is_plain(r, &headers)
        || !(recall(peer, now, &record)
             || recall(proxied_key(peer, headers.forwarded_for), now, &record))
        || !is_under_stem(r->filename, &record)) {
        return DECLINED;
    }
    /* As the walk would split it. */
    target.script = record.stem;
    target.path_info = r->filename + record.stem_size;
    if (!mxh_route_find(&target, (mxh_span_t){record.prefix, record.prefix_size}, &route, r->pool)
        || mxh_route_is_too_long(&route, record.max_uri_bytes, r->pool)) {
        return DECLINED;
    }
    mxh_request_t *state = apr_palloc(r->pool, sizeof(*state));
    *state = (mxh_request_t){.verdict = MXH_RATE_LIMITED,
                             .identity = MXH_ANONYMOUS,
                             .site = record.site,
                             .has_quota = true,
                             .limit = record.limit,
                             .reset = record.reset};
    mxh_request_keep(r, state);
    mxh_request_tally(state);
    return mxh_response_refuse(r, headers.request_id, state, &route, NULL);
}
