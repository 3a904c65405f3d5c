#include "db/pdo.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_lib.h>
#include <apr_strings.h>

#include "db/parameters.h"

static const char *given(const char *text)
{
    return text && *text ? text : NULL;
}

static const char *either(const char *first, const char *second)
{
    return given(first) ? first : given(second);
}

/* As in PDO: a name is matched exactly, ";;" is a semicolon, and blanks may follow a value's end.
 */
static const char *dsn_value(const char *dsn, const char *name, apr_pool_t *pool)
{
    const char *found = NULL;

    for (const char *equals; (equals = strchr(dsn, '='));) {
        bool is_wanted =
            mxh_span_equals((mxh_span_t){dsn, (apr_size_t)(equals - dsn)}, mxh_span(name));
        char *value = is_wanted ? apr_pcalloc(pool, strlen(equals)) : NULL;

        found = is_wanted ? value : found;
        for (dsn = equals + 1; *dsn && (*dsn != ';' || *++dsn == ';'); dsn++) {
            if (value) {
                *value++ = *dsn;
            }
        }
        while (apr_isspace(*dsn)) {
            dsn++;
        }
    }
    return given(found);
}

/* "localhost" means the socket, whatever the port. Any other host may carry a port of its own. */
static const char *name_server(const char *dsn, const char *default_socket, apr_pool_t *pool)
{
    const char *host = dsn_value(dsn, "host", pool), *port = dsn_value(dsn, "port", pool);

    if (!host || apr_cstr_casecmp(host, "localhost") == 0) {
        return mxh_parameters_add("host=localhost", "sock",
                                  either(dsn_value(dsn, "unix_socket", pool), default_socket),
                                  pool);
    }
    const char *end = strchr(host, *host == '[' ? ']' : ':');
    if (end && (*end == ']' || !strchr(end + 1, ':'))) {
        port = either(end + strspn(end, "]:"), port);
        host += *host == '[';
        host = apr_pstrmemdup(pool, host, (apr_size_t)(end - host));
    }
    return mxh_parameters_add(
        mxh_parameters_add("", "host", apr_cstr_casecmp(host, "localhost") ? host : "127.0.0.1",
                           pool),
        "port", port ? apr_ltoa(pool, strtol(port, NULL, 10)) : "3306", pool);
}

/* xPDO sets the DSN's after the initial command has run. */
static const char *find_charset(const char *dsn, const char *command, apr_pool_t *pool)
{
    const apr_array_header_t *split =
        apr_cstr_split(command ? command : "", " \t\r\n'\"`;,", true, pool);
    const char *const *words = (const char *const *)split->elts;
    const char *charset = dsn_value(dsn, "charset", pool);

    for (int i = 1; !charset && i + 1 < split->nelts; i++) {
        charset = apr_cstr_casecmp(words[i], "NAMES") == 0 ? words[i + 1] : NULL;
    }
    return charset ? charset : "default";
}

bool mxh_pdo_uses_tls(const mxh_pdo_t *pdo)
{
    return given(pdo->ssl_ca) || given(pdo->ssl_capath) || given(pdo->ssl_cert)
           || given(pdo->ssl_key) || given(pdo->ssl_cipher);
}

static const char *add_tls(const char *parameters, const mxh_pdo_t *pdo, apr_pool_t *pool)
{
    if (!mxh_pdo_uses_tls(pdo)) {
        return parameters;
    }
    if (mxh_parameters_tls(parameters) == MXH_TLS_OFF) {
        parameters = mxh_parameters_add(parameters, "ssl",
                                        pdo->skips_verification ? "unverified" : "on", pool);
        parameters = mxh_parameters_add(parameters, "ssl-ca", given(pdo->ssl_ca), pool);
        parameters = mxh_parameters_add(parameters, "ssl-capath", given(pdo->ssl_capath), pool);
        parameters = mxh_parameters_add(parameters, "ssl-cipher", given(pdo->ssl_cipher), pool);
    }
    parameters = mxh_parameters_add(parameters, "ssl-cert", given(pdo->ssl_cert), pool);
    return mxh_parameters_add(parameters, "ssl-key", given(pdo->ssl_key), pool);
}

const char *mxh_pdo_parameters(const mxh_pdo_t *pdo, const char *server, const char **parameters,
                               apr_pool_t *pool)
{
    const char *dsn = apr_cstr_skip_prefix(pdo->dsn ? pdo->dsn : "", "mysql:");

    if (!dsn) {
        return "is not for MySQL or MariaDB";
    }
    if (!dsn_value(dsn, "dbname", pool)) {
        return "names no database";
    }
    const char *user = either(pdo->user, dsn_value(dsn, "user", pool));
    const char *password = either(pdo->password, dsn_value(dsn, "password", pool));
    const char *text = server ? server : name_server(dsn, pdo->default_socket, pool);

    /* The client library would log in under the Unix user's name. */
    if (!user) {
        return "comes with no user";
    }
    text = mxh_parameters_add(text, "dbname", dsn_value(dsn, "dbname", pool), pool);
    text = mxh_parameters_add(text, "user", user, pool);
    text = mxh_parameters_add(text, "pass", password ? password : "", pool);
    text = mxh_parameters_add(text, "charset", find_charset(dsn, pdo->init_command, pool), pool);
    *parameters = add_tls(text, pdo, pool);

    const char *fault = mxh_parameters_check(*parameters, pool);
    return fault ? apr_pstrcat(pool, "cannot be used: ", fault, NULL) : NULL;
}
