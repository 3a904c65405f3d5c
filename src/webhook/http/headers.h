/* The headers of a webhook's request: ours, and a subscription's extra ones.
 *
 * Extra headers are lines of "Name: value", each ended by a line feed. Their values are secrets. */
#ifndef MXH_HTTP_HEADERS_H
#define MXH_HTTP_HEADERS_H

#include <curl/curl.h>

#include "webhook/delivery.h"

typedef struct {
    mxh_span_t name, value; /* without blanks around them. With no colon, all is the name */
} mxh_header_t;

mxh_header_t mxh_header_split(mxh_span_t line);

/* Takes the next one from `lines`. */
bool mxh_headers_next(mxh_span_t *lines, mxh_header_t *header);

/* These return NULL, or why it cannot be sent. The reason repeats nothing of the header. */
const char *mxh_header_fault(mxh_header_t header);
const char *mxh_headers_fault(mxh_span_t lines);

bool mxh_headers_take_event(mxh_span_t event);

/* For curl_slist_free_all. The delivery's event and extra headers must have passed those checks. */
struct curl_slist *mxh_headers_make(const mxh_delivery_t *delivery, mxh_span_t secret);

/* Puts *** wherever `text` repeats a value, as a receiver's answer may. */
void mxh_headers_mask(mxh_span_t lines, char *text);

#endif
