/* What apr_dbd cannot tell MySQL's client libraries, MariaDB's and Oracle's alike: a deadline for
 * the connect, TLS, and a value with a space in it.
 *
 * Both read $MYSQL_HOME/my.cnf for a connection that names an option group. That file holds no
 * secret. It includes another, in this process's memory, with a group for each connect under way.
 */
#ifndef MXH_CLIENT_LIBRARY_H
#define MXH_CLIENT_LIBRARY_H

#include <stdbool.h>

#include <apr_dbd.h>

#define MXH_OPTIONS_FILE "/my.cnf"

/* The descriptor by which the one file includes the other, or 0 until the first is written. A
 * program that loads this code anew, while its children go on, carries it over. */
extern int mxh_client_library_descriptor;

/* The first of these writes my.cnf. The second points this process at it, and must come before any
 * thread or connection. Nobody else may be able to write to the directory. The library reads
 * $HOME/.my.cnf later, and lets that win. */
apr_status_t mxh_client_library_write_options(const char *directory, apr_pool_t *pool);
void mxh_client_library_use_options(const char *directory);

/* Connects by the parameters of db/parameters.h, but for the charset. Returns NULL, or why it has
 * failed. Without the two calls above it has no deadline, no TLS and only plain values. */
const char *mxh_client_library_open(const apr_dbd_driver_t *driver, const char *parameters,
                                    apr_dbd_t **handle, apr_pool_t *pool);

/* The socket of a connected MYSQL, which stays the library's. */
int mxh_client_library_socket(const void *connection);

#endif
