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

/* From a page's directive, so that servers without one run no hook for it. httpd sorts its hooks
 * again after it has read the directives. */
void mxh_pages_register(void);

/* catcher.c */
int mxh_catcher_handle(request_rec *r, const mxh_page_t *page);

#endif
