/* A MySQL database's parameters as text: "host=db dbname=shop pass='a b'".
 *
 * They are apr_dbd's, and more. A value may stand in either quotes, inside which that quote is
 * doubled. charset= is the session's character set, or "default" for the server's. ssl= is on,
 * off or unverified, and is on wherever ssl-ca=, ssl-capath=, ssl-cert=, ssl-key= or ssl-cipher=
 * is given. Of two with one name, the last counts. */
#ifndef MXH_PARAMETERS_H
#define MXH_PARAMETERS_H

#include <apr_tables.h>

#include "base/text.h"

/* NULL, or what is wrong. No message quotes a value. */
const char *mxh_parameters_check(const char *parameters, apr_pool_t *pool);

/* The values by name, without their quotes. */
apr_table_t *mxh_parameters_read(const char *parameters, apr_pool_t *pool);

/* One value as it is written, but for the quotes around it. Empty where there is none. */
mxh_span_t mxh_parameters_find(const char *parameters, const char *name);

/* Adds one, or none for a NULL. No value can be read back as anything but itself. */
const char *mxh_parameters_add(const char *parameters, const char *name, const char *value,
                               apr_pool_t *pool);

/* The same parameters, to which more can be added whatever quotes they left open. */
const char *mxh_parameters_tidy(const char *parameters, apr_pool_t *pool);

/* Whether apr_dbd itself can carry this as one value. */
bool mxh_parameters_is_plain(const char *value);

typedef enum {
    MXH_TLS_OFF,
    MXH_TLS_UNVERIFIED,
    MXH_TLS_VERIFIED
} mxh_tls_t;

mxh_tls_t mxh_parameters_tls(const char *parameters);

#endif
