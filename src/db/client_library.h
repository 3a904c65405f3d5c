/* What apr_dbd does not tell of MySQL's client libraries, MariaDB's and Oracle's alike. */
#ifndef MXH_CLIENT_LIBRARY_H
#define MXH_CLIENT_LIBRARY_H

/* The socket of a connected MYSQL, which stays the library's. */
int mxh_client_library_socket(const void *connection);

#endif
