/* Event names, from what people type to what the PHP package matches. */
#ifndef MXH_EVENT_NAMES_H
#define MXH_EVENT_NAMES_H

#include <apr_tables.h>

#include "base/text.h"

/* Adds to `names` the exact names (const char *) that a word stands for, unless they are there:
 * three for OBJECT.*, else one. Returns NULL, or why no event has such a name. */
const char *mxh_event_names_add(apr_array_header_t *names, mxh_span_t word);

#endif
