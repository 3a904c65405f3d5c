/* Connects a site's session, and keeps it in step with the site's MODX files where those hold the
 * login. Such a login is only ever in the memory of the process that hosts the service. */
#ifndef MXH_SITE_LOGIN_H
#define MXH_SITE_LOGIN_H

#include "db/session.h"
#include "settings/settings.h"

/* It starts zeroed. */
typedef struct {
    apr_time_t read_at;
    apr_uint64_t login, tables; /* digests of how to connect, and of which tables that leads to */
    bool can_be_repeated;       /* the session has all that it takes to connect again */
    apr_uint64_t options[1024]; /* packed settings, from $config_options */
} mxh_site_login_t;

typedef enum {
    MXH_LOGIN_FAILED, /* mxh_db_error says why */
    MXH_LOGIN_KEPT,
    MXH_LOGIN_CONNECTED,
    MXH_LOGIN_MOVED /* connected, to other tables than the last time */
} mxh_login_result_t;

/* `database` is what the configuration says, for which `db` was made. Blocks. */
mxh_login_result_t mxh_site_login_reach(mxh_site_login_t *login, const mxh_database_t *database,
                                        mxh_db_t *db, apr_pool_t *pool);

/* Adds what $config_options gives, and MODX's system settings do not. */
void mxh_site_login_add_options(const mxh_site_login_t *login, mxh_settings_t *settings,
                                apr_pool_t *pool);

#endif
