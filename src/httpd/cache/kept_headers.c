#include "httpd/cache/kept_headers.h"

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/util.h"

/* A header is packed as its table's number in one byte, its name and its value, both terminated. */
static const char table_numbers[] = {0, 1};

static apr_table_t *table_of(const request_rec *r, int number)
{
    return number ? r->err_headers_out : r->headers_out;
}

mxh_header_snapshot_t mxh_kept_headers_snapshot(const request_rec *r)
{
    return (mxh_header_snapshot_t){
        {apr_table_copy(r->pool, table_of(r, 0)), apr_table_copy(r->pool, table_of(r, 1))}};
}

/* httpd joins a script's header to one of the same name that is there. NULL if nothing is new. */
static const char *added_part(const apr_table_entry_t *header, const apr_table_t *before,
                              apr_pool_t *pool)
{
    const char *old = before ? apr_table_getm(pool, before, header->key) : NULL;

    if (!old) {
        return header->val;
    }
    const char *added = apr_cstr_skip_prefix(header->val, old);
    return added ? apr_cstr_skip_prefix(added, ", ") : NULL;
}

static bool is_of_one_response(const char *name)
{
    static const char *const names[] = {"X-RateLimit-Limit",
                                        "X-RateLimit-Remaining",
                                        "X-RateLimit-Reset",
                                        "X-Request-ID",
                                        "Retry-After",
                                        "X-CSRF-Token",
                                        "Date",
                                        "Cache-Control",
                                        "Content-Type",
                                        "Content-Length",
                                        "Content-Encoding",
                                        "Transfer-Encoding",
                                        "Connection",
                                        "Upgrade"};

    for (apr_size_t i = 0; i < MXH_COUNT(names); i++) {
        if (ap_cstr_casecmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void append(apr_array_header_t *pieces, const char *data, apr_size_t size)
{
    APR_ARRAY_PUSH(pieces, struct iovec) = (struct iovec){(void *)data, size};
}

mxh_span_t mxh_kept_headers_pack(const request_rec *r, const mxh_header_snapshot_t *before)
{
    apr_array_header_t *pieces = apr_array_make(r->pool, 24, sizeof(struct iovec));
    mxh_span_t packed;

    for (int number = 0; number < 2; number++) {
        const apr_array_header_t *headers = apr_table_elts(table_of(r, number));

        for (int i = 0; i < headers->nelts; i++) {
            const apr_table_entry_t *header = &APR_ARRAY_IDX(headers, i, apr_table_entry_t);
            const char *value = added_part(header, before ? before->tables[number] : NULL, r->pool);

            if (value && !is_of_one_response(header->key)) {
                append(pieces, &table_numbers[number], 1);
                append(pieces, header->key, strlen(header->key) + 1);
                append(pieces, value, strlen(value) + 1);
            }
        }
    }
    packed.data = apr_pstrcatv(r->pool, (const struct iovec *)pieces->elts,
                               (apr_size_t)pieces->nelts, &packed.size);
    return packed;
}

typedef struct {
    int table;
    const char *name, *value;
} header_t;

static bool take_header(mxh_span_t *packed, header_t *header)
{
    if (!packed->size) {
        return false;
    }
    header->table = *packed->data != 0;
    header->name = packed->data + 1;
    header->value = header->name + strlen(header->name) + 1;
    *packed = mxh_span_after(*packed, (apr_size_t)(header->value - packed->data)
                                          + strlen(header->value) + 1);
    return true;
}

const char *mxh_kept_headers_find(mxh_span_t packed, const char *name)
{
    for (header_t header; take_header(&packed, &header);) {
        if (ap_cstr_casecmp(header.name, name) == 0) {
            return header.value;
        }
    }
    return NULL;
}

void mxh_kept_headers_unpack(request_rec *r, mxh_span_t packed)
{
    for (header_t header; take_header(&packed, &header);) {
        apr_table_addn(table_of(r, header.table), header.name, header.value);
    }
}
