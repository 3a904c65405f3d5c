/* Fills a page's markup with data. Every value is escaped, and there is no way to ask otherwise.
 *
 *   {{name}}              a text or a number; {{.}} is the value of the section around it
 *   {{#name}}..{{/name}}  for each item of an array, or once for any other value that is not empty
 *   {{^name}}..{{/name}}  where it is missing, null, false, 0, "" or []
 *   {{>file}}             another template
 *
 * A name is looked for in the innermost section's value, and then outwards. Values belong in text
 * and in attributes with double quotes. */
#ifndef MXH_TEMPLATE_H
#define MXH_TEMPLATE_H

#include <jansson.h>

#include "base/text.h"

typedef struct {
    const char *name, *text;
} mxh_template_t;

typedef void mxh_write_fn(void *baton, mxh_span_t text);

/* `templates` ends with an empty row. They are the program's own, and only the data is not trusted.
 */
void mxh_template_fill(const mxh_template_t *templates, const char *name, const json_t *data,
                       mxh_write_fn *write, void *baton);

#endif
