/* From what PHP gives to PDO's MySQL driver, to the parameters for the same connection. */
#ifndef MXH_PDO_H
#define MXH_PDO_H

#include <stdbool.h>

#include <apr_pools.h>

/* A text that is not given is NULL or empty. */
typedef struct {
    const char *dsn, *user, *password;
    const char *default_socket; /* pdo_mysql.default_socket */

    /* PDO::MYSQL_ATTR_... */
    const char *init_command; /* only a SET NAMES in it counts */
    const char *ssl_ca, *ssl_capath, *ssl_cert, *ssl_key, *ssl_cipher;
    bool skips_verification; /* SSL_VERIFY_SERVER_CERT is given, and false */
} mxh_pdo_t;

bool mxh_pdo_uses_tls(const mxh_pdo_t *pdo);

/* Gives `parameters` for mxh_database_set. Returns NULL, or what is wrong with the DSN.
 *
 * `server` is NULL, or tidy parameters that name the server in place of the DSN. If they ask for
 * TLS, they also say whom to trust. */
const char *mxh_pdo_parameters(const mxh_pdo_t *pdo, const char *server, const char **parameters,
                               apr_pool_t *pool);

#endif
