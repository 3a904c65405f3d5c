/* Where MODX keeps its logins, by a site's settings. */
#ifndef MXH_LOGIN_H
#define MXH_LOGIN_H

#include "settings/settings.h"

typedef enum {
    MXH_SESSIONS_IN_FILES, /* which httpd cannot read */
    MXH_SESSIONS_IN_TABLE,
    MXH_SESSIONS_WITH_EXTRA /* whose handler may use the table, or not */
} mxh_session_store_t;

mxh_session_store_t mxh_login_store(const mxh_settings_t *settings);

/* The name of the session's cookie. It is empty where sessions are files. */
mxh_span_t mxh_login_cookie(const mxh_settings_t *settings);

/* The context whose login the PHP package goes by. */
mxh_span_t mxh_login_context(const mxh_settings_t *settings);

#endif
