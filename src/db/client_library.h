/* What apr_dbd does not tell of MySQL's client libraries, MariaDB's and Oracle's alike. */
#ifndef MXH_CLIENT_LIBRARY_H
#define MXH_CLIENT_LIBRARY_H

#include <stdbool.h>

#include <apr_pools.h>

/* apr_dbd has no timeout for a connect, and the socket is out of reach until that ends. But both
 * libraries take one from $MYSQL_HOME/my.cnf, for a connection that names any option group.
 *
 * The first of these writes that file. The second points this process at it, and must come before
 * any thread or connection. Nobody else may be able to write to the directory. */
apr_status_t mxh_client_library_write_options(const char *directory, apr_pool_t *pool);
void mxh_client_library_use_options(const char *directory);
bool mxh_client_library_has_options(void);

#define MXH_OPTIONS_FILE "/my.cnf"

/* The socket of a connected MYSQL, which stays the library's. */
int mxh_client_library_socket(const void *connection);

#endif
