/* Tenants' sites in the state directory: for each, a file that says where to knock. Its time is
 * when the site was last seen. It holds no secret, and nothing in it is believed but that address.
 */
#ifndef MXH_REMEMBERED_SITES_H
#define MXH_REMEMBERED_SITES_H

#include <apr_tables.h>

#include "site/profile.h"

typedef struct {
    apr_uint64_t account; /* of an earlier run: good only for telling accounts apart */
    apr_uint32_t seen_on;
    mxh_entrance_t entrance;
} mxh_remembered_site_t;

apr_status_t mxh_remembered_sites_save(const char *directory, const mxh_profile_t *profile,
                                       apr_uint32_t seen_on, apr_pool_t *pool);

/* As mxh_remembered_site_t. Files from before `since` are listed one last time, and removed. */
apr_array_header_t *mxh_remembered_sites_list(const char *directory, apr_uint32_t since,
                                              apr_pool_t *pool);

#endif
