#include "modx/managers.h"

#include "base/clock.h"
#include "modx/credential_rows.h"

/* MODX looks at these only when somebody logs in. A block whose time has passed is over. */
bool mxh_managers_find_sudo(mxh_db_t *db, const char *session, const char **name, apr_pool_t *pool)
{
    const mxh_credential_row_t *login = NULL;
    apr_uint32_t now = mxh_clock_unix();
    mxh_row_name_t id;

    *name = NULL;
    if (!mxh_row_name_make(MXH_SESSION, mxh_span(session), &id)) {
        return true;
    }
    if (!mxh_credential_rows_read(db, &id, 1, mxh_span("mgr"), &login, pool)) {
        return false;
    }
    if (!login->is_logged_in) {
        return true;
    }
    /* Its identity is session:ID. */
    apr_int64_t user = mxh_db_number(mxh_span(strchr(login->identity.name, ':') + 1));
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT u.username FROM %s u JOIN %s a ON a.internalKey = u.id"
        " WHERE u.id = " MXH_ID " AND u.active <> 0 AND u.sudo <> 0"
        " AND (a.blocked = 0 OR a.blockeduntil <> 0) AND a.blockeduntil <= %u"
        " AND (a.blockedafter <= 0 OR a.blockedafter >= %u) LIMIT 1",
        mxh_db_table(db, pool, "users"), mxh_db_table(db, pool, "user_attributes"), user, now, now);

    if (rows && rows->count) {
        *name = mxh_db_text(rows->items[0][0]);
    }
    return rows != NULL;
}
