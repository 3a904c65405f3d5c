/* The client library's option file, which gives a connect its deadline, TLS and any password. It is
 * in a temporary directory, for as long as there may be a connect. */
#ifndef MXH_OPTION_FILE_H
#define MXH_OPTION_FILE_H

#include "db/database.h"

/* Returns the directory, or NULL where the database needs none or none could be made. */
const char *mxh_option_file_make(const mxh_database_t *database, apr_pool_t *pool);

/* `directory` may be NULL. */
void mxh_option_file_remove(const char *directory, apr_pool_t *pool);

#endif
