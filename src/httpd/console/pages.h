/* The locations that the module serves itself: the status page and the catcher.
 *
 * They skip the directory walk. So MODX's rewrite does not swallow them, and no .htaccess has a say
 * in who may see them.
 */
#ifndef MXH_PAGES_H
#define MXH_PAGES_H

#include "httpd/config/config.h"

extern char mxh_page_filename[];

/* By the very address, which no rewrite can produce. */
static inline bool mxh_is_page(const request_rec *r)
{
    return r->filename == mxh_page_filename;
}

/* translate_name and handler. */
int mxh_pages_translate(request_rec *r);
int mxh_pages_handle(request_rec *r);

#endif
