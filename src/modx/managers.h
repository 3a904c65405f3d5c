/* Who is logged in to the MODX manager. */
#ifndef MXH_MANAGERS_H
#define MXH_MANAGERS_H

#include "db/session.h"

/* Gives the name of the session's user if that is an active sudo user who is not blocked, and else
 * NULL. False where the database has failed. */
bool mxh_managers_find_sudo(mxh_db_t *db, const char *session, const char **name, apr_pool_t *pool);

#endif
