#include "modx/login.h"

static mxh_span_t text_or(const mxh_settings_t *settings, mxh_setting_id_t id, const char *fallback)
{
    return mxh_settings_has(settings, id) && mxh_text(settings, id).size ? mxh_text(settings, id)
                                                                         : mxh_span(fallback);
}

static bool has_handler(const mxh_settings_t *settings)
{
    return text_or(settings, MXH_SESSION_HANDLER, "").size > 0;
}

mxh_session_store_t mxh_login_store(const mxh_settings_t *settings)
{
    if (!has_handler(settings)) {
        return MXH_SESSIONS_IN_FILES;
    }
    const char *handler = mxh_text(settings, MXH_SESSION_HANDLER).data;
    const char *backslash = strrchr(handler, '\\');

    /* A site that came from MODX 2 may name the class without its namespace. */
    return mxh_span_spells(mxh_span(backslash ? backslash + 1 : handler), "modSessionHandler")
               ? MXH_SESSIONS_IN_TABLE
               : MXH_SESSIONS_WITH_EXTRA;
}

mxh_span_t mxh_login_cookie(const mxh_settings_t *settings)
{
    return has_handler(settings) ? text_or(settings, MXH_SESSION_NAME, "PHPSESSID") : mxh_span("");
}

mxh_span_t mxh_login_context(const mxh_settings_t *settings)
{
    mxh_span_t context = text_or(settings, MXH_CONTEXT, "web");

    return mxh_span_equals(context, mxh_span("mgr")) ? mxh_span("web") : context;
}
