#include "httpd/console/local_proxy.h"

#include <http_core.h>

#include "base/address.h"
#include "base/util.h"

/* As "Require local" has it. */
static bool is_local(const conn_rec *connection)
{
    mxh_network_t loopback[2];
    mxh_address_t peer;

    mxh_network_parse(mxh_span("127.0.0.0/8"), &loopback[0]);
    mxh_network_parse(mxh_span("::1"), &loopback[1]);
    mxh_address_from_socket((const struct sockaddr *)&connection->client_addr->sa, &peer);
    return apr_sockaddr_equal(connection->local_addr, connection->client_addr)
           || mxh_networks_hold((mxh_networks_t){loopback, MXH_COUNT(loopback)}, &peer);
}

/* What the headers say is not used, since a proxy may pass on the visitor's own. */
static bool is_forwarded(const request_rec *r)
{
    static const char *const signs[] = {"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto",
                                        "X-Real-IP",       "Forwarded",        "Via"};
    const char *connection = apr_table_get(r->headers_in, "Connection");

    for (apr_size_t i = 0; i < MXH_COUNT(signs); i++) {
        if (apr_table_get(r->headers_in, signs[i])) {
            return true;
        }
    }
    /* A bare proxy_pass of nginx adds no header, but speaks so. */
    return r->proto_num == HTTP_VERSION(1, 0) && connection
           && ap_cstr_casecmp(connection, "close") == 0;
}

int mxh_local_proxy_unmask(request_rec *r)
{
    apr_sockaddr_t *nobody;

    /* mod_remoteip may have found the visitor. */
    if (r->useragent_addr != r->connection->client_addr || !is_local(r->connection)
        || !is_forwarded(r)) {
        return OK;
    }
    if (apr_sockaddr_info_get(&nobody, "0.0.0.0", APR_INET, r->useragent_addr->port, 0, r->pool)
        != APR_SUCCESS) {
        return HTTP_INTERNAL_SERVER_ERROR;
    }
    r->useragent_addr = nobody;
    ap_custom_response(
        r, HTTP_FORBIDDEN,
        "Forbidden. This request seems to have come through a proxy, and so does not "
        "count as local. Ask httpd directly over HTTP/1.1, or have it require a "
        "password.\n");
    return OK;
}
