#include "httpd/config/entrances.h"

#include <ap_listen.h>
#include <http_core.h>
#include <http_ssl.h>

#include <apr_strings.h>

#include "httpd/config/config.h"

typedef struct {
    bool is_tls;
    const char *name;
    int port;
    const char *prefix, *root, *directory; /* `prefix` is the path at which `root` is served */
} parts_t;

static void describe(const parts_t *parts, const mxh_address_t *address, mxh_entrance_t *entrance,
                     apr_pool_t *pool)
{
    const char *inside = mxh_directory_holds(parts->root, parts->directory)
                             ? parts->directory + mxh_span_chop(mxh_span(parts->root), '/').size
                             : "";
    char *path = apr_pstrcat(pool, "/", parts->prefix, inside, "/", NULL);

    ap_no2slash(path);
    const char *url = apr_psprintf(
        pool, strchr(parts->name, ':') ? "%s://[%s]:%d%s" : "%s://%s:%d%s",
        parts->is_tls ? "https" : "http", parts->name, parts->port, ap_escape_uri(pool, path));
    if (strlen(url) < sizeof(entrance->url)) {
        entrance->address = *address;
        apr_cpystrn(entrance->url, url, sizeof(entrance->url));
    }
}

static bool read_address(const apr_sockaddr_t *socket, mxh_address_t *address)
{
    return mxh_address_from_socket((const struct sockaddr *)&socket->sa, address);
}

void mxh_entrance_of_request(request_rec *r, const char *directory, mxh_entrance_t *entrance)
{
    parts_t parts = {ap_ssl_conn_is_ssl(r->connection),
                     r->hostname && *r->hostname ? r->hostname : r->server->server_hostname,
                     r->connection->local_addr->port,
                     ap_context_prefix(r),
                     ap_context_document_root(r),
                     directory};
    mxh_address_t address;

    if (read_address(r->connection->local_addr, &address)) {
        describe(&parts, &address, entrance, r->pool);
    }
}

/* An address at which `listener` takes connections for `host`, if there is one. */
static bool find_address(const ap_listen_rec *listener, const server_addr_rec *host,
                         mxh_address_t *address)
{
    const apr_sockaddr_t *bound = listener->bind_addr;

    if (host->host_port && host->host_port != bound->port) {
        return false;
    }
    if (host->host_addr && !apr_sockaddr_is_wildcard(host->host_addr)) {
        return (apr_sockaddr_is_wildcard(bound) || apr_sockaddr_equal(bound, host->host_addr))
               && read_address(host->host_addr, address);
    }
    /* IPv6's wildcard takes IPv4 too, and many containers have no ::1. */
    return apr_sockaddr_is_wildcard(bound) ? mxh_address_parse(mxh_span("127.0.0.1"), address)
                                           : read_address(bound, address);
}

void mxh_entrance_of_host(const server_rec *s, const char *root, const char *directory,
                          mxh_entrance_t *entrance, apr_pool_t *pool)
{
    mxh_address_t address;

    for (const server_addr_rec *host = s->addrs; host; host = host->next) {
        for (const ap_listen_rec *listener = ap_listeners; listener; listener = listener->next) {
            if (find_address(listener, host, &address)) {
                parts_t parts = {listener->protocol && strcmp(listener->protocol, "https") == 0,
                                 s->server_hostname ? s->server_hostname : "localhost",
                                 listener->bind_addr->port,
                                 "",
                                 root,
                                 directory};

                describe(&parts, &address, entrance, pool);
                return;
            }
        }
    }
}

bool mxh_server_listens_on(const mxh_address_t *address, int port)
{
    mxh_address_t bound;

    for (const ap_listen_rec *listener = ap_listeners; listener; listener = listener->next) {
        if (listener->bind_addr->port == port
            && (apr_sockaddr_is_wildcard(listener->bind_addr)
                || (read_address(listener->bind_addr, &bound)
                    && memcmp(&bound, address, sizeof(bound)) == 0))) {
            return true;
        }
    }
    return false;
}
