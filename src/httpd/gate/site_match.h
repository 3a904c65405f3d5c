/* Finds the record of a request's site, and keeps it in step with the request's configuration. */
#ifndef MXH_SITE_MATCH_H
#define MXH_SITE_MATCH_H

#include "httpd/config/sites.h"

/* On an OPTIONS request of the module's own: "<site's id, or 0> <when it was last seen>". */
#define MXH_KNOCK_HEADER "X-MxHeadless-Check"

typedef struct {
    mxh_site_t *site;      /* NULL where there was no room for it */
    apr_uint64_t database; /* its digest, or 0 where the request must go without one */
    bool is_surplus; /* beyond the sites that a tenant may make, and limited as one with the rest */
} mxh_site_match_t;

/* False where the document root does not exist. It takes a login that is not the tenant's own out
 * of the request's configuration. */
bool mxh_site_match(request_rec *r, mxh_site_match_t *match);

/* The digest of the database that the configuration names, or 0, with no look at any record. */
apr_uint64_t mxh_site_match_database(request_rec *r);

/* header_parser: has a knock pass on what its .htaccess says, and ends it. */
int mxh_site_match_answer_knock(request_rec *r);

#endif
