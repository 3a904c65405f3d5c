/* What a site is, as its configuration says. It holds no pointers, and so can be shared. */
#ifndef MXH_PROFILE_H
#define MXH_PROFILE_H

#include <apr_time.h>

#include "db/database.h"

#define MXH_SITE_NAME_SIZE 384
#define MXH_URL_SIZE 640
#define MXH_TENANT_SETTINGS_BYTES 1024

/* Several .htaccess files may lead to one site, and the nearest speaks for it. One at or above the
 * site's home is nearer than the server's own files, and those than one in a folder. */
#define MXH_DISTANCE_OF_SERVER MXH_PATH_SIZE
#define MXH_DISTANCE_OF_NOBODY APR_UINT32_MAX

/* How to reach a site on this very server. */
typedef struct {
    mxh_address_t address;  /* that httpd listens on */
    char url[MXH_URL_SIZE]; /* of its directory, with the port; empty while it is not known */
} mxh_entrance_t;

/* What a .htaccess says of a site. The service cannot read such a file, so a request passes it on.
 */
typedef struct {
    apr_uint64_t digest; /* of the path and the settings; 0 while no file speaks */
    apr_time_t read_at;
    char path[MXH_PATH_SIZE], login_path[MXH_PATH_SIZE]; /* they stay when it no longer speaks */
    apr_uint64_t settings[MXH_TENANT_SETTINGS_BYTES / sizeof(apr_uint64_t)]; /* packed */
} mxh_htaccess_t;

typedef struct {
    apr_uint64_t id;
    apr_uint64_t account;
    apr_uint64_t root, host; /* digests of its document root and its virtual host */
    bool is_tenants;         /* it exists because a tenant's file or folder does */
    int rank;                /* its place among the server's own sites, from 1; or 0 */

    char name[MXH_SITE_NAME_SIZE]; /* MxHeadlessSiteName, else its document root */
    bool is_named, has_prefix;
    char prefix[MXH_MAX_PREFIX_BYTES + 1];

    char home[MXH_PATH_SIZE];      /* the folder that names its database, else its document root */
    char directory[MXH_PATH_SIZE]; /* whose configuration is the site's; empty if too long */
    apr_uint32_t distance;         /* of whoever speaks for it */
    mxh_htaccess_t htaccess;
    mxh_entrance_t entrance;
    mxh_database_t database; /* its digest is 0 where it has none */
} mxh_profile_t;

#endif
