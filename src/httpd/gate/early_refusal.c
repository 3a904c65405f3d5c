#include "httpd/gate/early_refusal.h"

#include <http_core.h>
#include <util_filter.h>

#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/util.h"
#include "httpd/cache/kept_headers.h"
#include "httpd/config/retained.h"
#include "httpd/gate/response.h"
#include "httpd/gate/traffic.h"

#define CAPACITY 4096
#define LIFETIME MXH_SEC(1)
#define MAX_STEM_BYTES 255
#define MAX_HEADER_BYTES 1536

typedef struct {
    apr_time_t since, until;
    mxh_site_t *site;
    mxh_address_t client;
    apr_int64_t max_uri_bytes;
    apr_uint32_t limit, reset;
    apr_size_t prefix_size, stem_size;
    bool stem_is_directory;
    char prefix[MXH_MAX_PREFIX_BYTES];
    /* The file name where the walk stopped. Any name under it has the same configuration, unless
     * it is a directory, in which there may be more to walk. */
    char stem[MAX_STEM_BYTES + 1];
    char forwarded_client[MXH_ADDRESS_TEXT_SIZE];
    apr_size_t headers_size;
    char headers[MAX_HEADER_BYTES]; /* packed */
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
    return r->method_number != M_OPTIONS && !headers->origin && !headers->api_key
           && !headers->authorization && !headers->cookie && !headers->body_length;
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

/* A cookie is one visitor's, and an address may be that of many. */
static bool sets_cookie(const request_rec *r)
{
    return apr_table_get(r->headers_out, "Set-Cookie")
           || apr_table_get(r->err_headers_out, "Set-Cookie");
}

void mxh_early_remember(request_rec *r, const mxh_decision_t *decision)
{
    const mxh_request_t *state = decision->state;
    const mxh_headers_t *headers = &decision->headers;
    mxh_slot_t slot;

    if (!decision->stem || !state->site || !is_plain(decision->r, headers)
        || strlen(decision->stem) > MAX_STEM_BYTES || sets_cookie(r)) {
        return;
    }
    mxh_span_t added = mxh_kept_headers_pack(r, NULL);
    if (added.size > MAX_HEADER_BYTES) {
        return;
    }
    apr_uint64_t peer = peer_key(decision->r);
    apr_uint64_t key = decision->via_proxy ? proxied_key(peer, headers->forwarded_for) : peer;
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
                         .client = decision->client,
                         .max_uri_bytes = mxh_number(&decision->settings, MXH_MAX_URI_BYTES),
                         .limit = state->limit,
                         .reset = state->reset,
                         .prefix_size = decision->prefix->size,
                         .stem_size = strlen(decision->stem),
                         .stem_is_directory = decision->stem_is_directory,
                         .headers_size = added.size};
    memcpy(record->prefix, decision->prefix->data, record->prefix_size);
    memcpy(record->stem, decision->stem, record->stem_size);
    memcpy(record->headers, added.data, added.size);
    apr_cpystrn(record->forwarded_client, state->forwarded_client ? state->forwarded_client : "",
                sizeof(record->forwarded_client));
    slot.entry->expires = (apr_uint32_t)apr_time_sec(until) + 1;
    mxh_table_release(&slot);
    *valid_until = now + LIFETIME;
}

void mxh_early_forget(const mxh_site_t *site, const mxh_address_t *client)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    for (apr_size_t cursor = 0; mxh_table_next(refusals, &cursor, now, &slot);) {
        const record_t *record = slot.value;

        if (record->site == site && memcmp(&record->client, client, sizeof(*client)) == 0) {
            slot.entry->expires = 0;
        }
        mxh_table_release(&slot);
    }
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

static int refuse(request_rec *r, const record_t *record, const char *request_id,
                  const mxh_route_t *route)
{
    mxh_request_t *state = apr_palloc(r->pool, sizeof(*state));

    *state = (mxh_request_t){
        .verdict = MXH_RATE_LIMITED,
        .is_settled = true,
        .identity = MXH_ANONYMOUS,
        .forwarded_client =
            *record->forwarded_client ? apr_pstrdup(r->pool, record->forwarded_client) : NULL,
        .site = record->site,
        .has_quota = true,
        .limit = record->limit,
        .reset = record->reset};
    mxh_request_keep(r, state);
    mxh_request_tally(state);
    mxh_traffic_count(r, state, &record->client, NULL);

    /* What was set before this point is among them. */
    apr_table_clear(r->headers_out);
    apr_table_clear(r->err_headers_out);
    mxh_kept_headers_unpack(
        r, (mxh_span_t){apr_pmemdup(r->pool, record->headers, record->headers_size),
                        record->headers_size});

    apr_bucket_brigade *refusal = mxh_response_refusal(r, request_id, state, route, NULL);
    mxh_response_complete_headers(r, state);
    ap_pass_brigade(r->output_filters, refusal);
    return DONE;
}

int mxh_early_refuse(request_rec *r)
{
    mxh_target_t target = mxh_target_of(r);
    mxh_headers_t headers;
    mxh_route_t route;
    record_t record;

    if (r->request_time >= *valid_until || r->main || r->prev || r->proxyreq || !r->filename
        || !mxh_route_is_possible(&target)) {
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
    return refuse(r, &record, headers.request_id, &route);
}
