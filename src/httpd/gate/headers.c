#include "httpd/gate/headers.h"

#include <strings.h>

/* Tells these names from nearly all others, in either case, before they are compared. */
#define SKETCH(first, third) (((first) | 0x20) << 8 | ((third) | 0x20))

static inline void take(const apr_table_entry_t *header, const char *name, const char **value)
{
    if (!*value && strcasecmp(header->key, name) == 0) {
        *value = header->val;
    }
}

void mxh_headers_read(const request_rec *r, mxh_headers_t *headers)
{
    const apr_array_header_t *all = apr_table_elts(r->headers_in);
    const apr_table_entry_t *header = (const apr_table_entry_t *)all->elts;
    const char *length = NULL, *encoding = NULL;

    *headers = (mxh_headers_t){0};
    for (const apr_table_entry_t *end = header + all->nelts; header < end; header++) {
        const char *name = header->key;

        switch (name[0] && name[1] ? SKETCH(name[0], name[2]) : 0) {
        case SKETCH('A', 't'):
            take(header, "Authorization", &headers->authorization);
            break;
        case SKETCH('C', 'n'):
            take(header, "Content-Length", &length);
            break;
        case SKETCH('O', 'i'):
            take(header, "Origin", &headers->origin);
            break;
        case SKETCH('T', 'a'):
            take(header, "Transfer-Encoding", &encoding);
            break;
        case SKETCH('X', 'A'):
            take(header, "X-API-Key", &headers->api_key);
            break;
        case SKETCH('X', 'C'):
            take(header, "X-Context", &headers->context);
            break;
        case SKETCH('X', 'F'):
            take(header, "X-Forwarded-For", &headers->forwarded_for);
            break;
        case SKETCH('X', 'R'):
            take(header, "X-Request-ID", &headers->request_id);
            break;
        default:
            break;
        }
    }
    /* mod_http2 marks a body that has no length as chunked too. */
    if (encoding) {
        headers->body_length = MXH_UNKNOWN_LENGTH;
    }
    else if (length && !ap_parse_strict_length(&headers->body_length, length)) {
        headers->body_length = APR_INT64_MAX;
    }
}
