#include "httpd/cache/answer.h"

#include <http_protocol.h>
#include <util_filter.h>

#include <apr_escape.h>
#include <apr_strings.h>
#include <openssl/sha.h>

#include "base/clock.h"
#include "base/util.h"
#include "httpd/config/cache_memory.h"

/* An entry is this, the content type with its terminator, the packed headers and the body. */
typedef struct {
    apr_time_t began;
    apr_size_t type_size, headers_size;
} preface_t;

/* The package's ETag is the SHA-256 of its body. So it shows that the body is whole, even where a
 * crash of PHP looks like an ordinary end. */
static bool is_whole(mxh_span_t body, const char *etag, apr_pool_t *pool)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    SHA256((const unsigned char *)body.data, body.size, digest);
    return strcmp(etag, apr_pstrcat(pool, "\"", apr_pescape_hex(pool, digest, sizeof(digest), 0),
                                    "\"", NULL))
           == 0;
}

static bool varies_by_more(const char *vary)
{
    static const char *const known[] = {"Origin", "Accept",        "Accept-Encoding", "X-Context",
                                        "Cookie", "Authorization", "X-API-Key"};
    mxh_span_t names = mxh_span(vary ? vary : ""), name;

    while (mxh_span_next_word(&names, &name)) {
        apr_size_t i = 0;

        while (i < MXH_COUNT(known) && !mxh_span_spells(name, known[i])) {
            i++;
        }
        if (i == MXH_COUNT(known)) {
            return true;
        }
    }
    return false;
}

/* MODX may not have noticed yet that the package's cache is off. */
static bool is_from_package_cache(const request_rec *r)
{
    const char *control = apr_table_get(r->err_headers_out, "Cache-Control");

    return ap_find_token(
        r->pool, control ? control : apr_table_get(r->headers_out, "Cache-Control"), "public");
}

static const char *find_flaw(const request_rec *r, mxh_span_t headers, mxh_span_t body)
{
    const char *etag = apr_table_get(r->headers_out, "ETag");

    if (!etag || !r->content_type || !is_whole(body, etag, r->pool)) {
        return "etag";
    }
    if (mxh_kept_headers_find(headers, "Set-Cookie")) {
        return "cookie";
    }
    if (varies_by_more(mxh_kept_headers_find(headers, "Vary"))) {
        return "vary";
    }
    return is_from_package_cache(r) ? "package_cache" : NULL;
}

const char *mxh_answer_store(request_rec *r, const mxh_header_snapshot_t *before, mxh_span_t body,
                             const mxh_store_label_t *label, apr_time_t began)
{
    mxh_span_t headers = mxh_kept_headers_pack(r, before);
    const char *flaw = find_flaw(r, headers, body);

    if (flaw) {
        return flaw;
    }
    preface_t preface = {began, strlen(r->content_type) + 1, headers.size};
    mxh_span_t parts[] = {{(const char *)&preface, sizeof(preface)},
                          {r->content_type, preface.type_size},
                          headers,
                          body};

    return mxh_store_put(mxh_cache_memory.store, label, parts, MXH_COUNT(parts), mxh_clock_steady())
               ? NULL
               : "size";
}

void mxh_answer_send(request_rec *r, mxh_span_t entry)
{
    const preface_t *preface = (const preface_t *)entry.data;
    mxh_span_t type = mxh_span_after(entry, sizeof(*preface));
    mxh_span_t headers = mxh_span_after(type, preface->type_size);
    mxh_span_t body = mxh_span_after(headers, preface->headers_size);
    apr_bucket_alloc_t *buckets = r->connection->bucket_alloc;
    apr_bucket_brigade *brigade = apr_brigade_create(r->pool, buckets);

    ap_set_content_type(r, type.data);
    mxh_kept_headers_unpack(r, (mxh_span_t){headers.data, preface->headers_size});
    apr_table_setn(r->headers_out, "Age",
                   apr_off_t_toa(r->pool, apr_time_sec(mxh_clock_steady() - preface->began)));
    mxh_answer_allow_revalidation(r);
    mxh_answer_meet_conditions(r);
    if (r->status == HTTP_OK) {
        APR_BRIGADE_INSERT_TAIL(brigade,
                                apr_bucket_pool_create(body.data, body.size, r->pool, buckets));
    }
    APR_BRIGADE_INSERT_TAIL(brigade, apr_bucket_eos_create(buckets));
    ap_pass_brigade(r->output_filters, brigade);
}

void mxh_answer_allow_revalidation(request_rec *r)
{
    apr_table_unset(r->err_headers_out, "Cache-Control");
    apr_table_setn(r->headers_out, "Cache-Control", "no-cache");
}

void mxh_answer_meet_conditions(request_rec *r)
{
    /* mod_php sets it. */
    r->no_local_copy = 0;

    int status = ap_meets_conditions(r);
    if (status != OK) {
        r->status = status;
        r->status_line = NULL;
    }
}
