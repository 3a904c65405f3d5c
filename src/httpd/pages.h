/* The locations that the module serves itself: the status page and the catcher.
 *
 * They skip the directory walk. So MODX's rewrite does not swallow them, and no .htaccess has a say
 * in who may see them.
 */
#ifndef MXH_PAGES_H
#define MXH_PAGES_H

#include "httpd/config.h"

int mxh_pages_translate(request_rec *r);
int mxh_pages_map(request_rec *r);
int mxh_pages_handle(request_rec *r);

/* catcher.c */
int mxh_catcher_handle(request_rec *r, const mxh_page_t *page);

#endif
