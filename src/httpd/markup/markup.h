/* The pages' markup and style, which the build embeds from the other files of this folder. */
#ifndef MXH_MARKUP_H
#define MXH_MARKUP_H

#include <httpd.h>

#include "base/template.h"

/* markup.am makes it. */
extern const mxh_template_t mxh_markup_files[];

/* Sends the page in that file, which may load nothing, run nothing, and not be framed or kept. */
void mxh_markup_send(request_rec *r, const char *name, const json_t *data);

#endif
