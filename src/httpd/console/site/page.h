/* One site's console, for a visitor who may be its owner or is the administrator. */
#ifndef MXH_CONSOLE_PAGE_H
#define MXH_CONSOLE_PAGE_H

#include <httpd.h>

#include "site/site.h"

/* The service does not take the visitor for the site's owner, or could not be asked. */
#define MXH_PAGE_NOT_ADMITTED (-100)
#define MXH_PAGE_UNANSWERED (-101)

/* It shows that its session has been let in before. It lets nobody in. */
#define MXH_KNOWN_COOKIE "mxheadless_known"

typedef struct {
    mxh_site_t *site;
    const char *session; /* the manager's, as its cookie has it; NULL for the administrator */
    const char *known;   /* for that cookie, if the visitor is admitted; or NULL */
    bool is_read_only;
} mxh_visitor_t;

/* Serves a GET or a POST. Returns a handler's status or, for an owner, one of those two. */
int mxh_console_page_serve(request_rec *r, const mxh_visitor_t *visitor);

#endif
