#include "limits/memcached/connection.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <apr_portable.h>

#include "base/clock.h"
#include "base/util.h"
#include "limits/memcached/watchdog.h"

/* A firewall may have forgotten a connection that has been idle for longer. */
#define IDLE_LIFETIME MXH_SEC(30)

enum {
    CLOSED,
    OPENING,
    OPEN
};

/* apr_memcache has no timeout and does not give out its socket, so this repeats its private
 * apr_memcache_conn_t. It is all that we rely on beyond the public interface. The last member
 * shows whether the layout still holds; if not, no connection is made. */
typedef struct {
    void *buffer;
    apr_size_t length;
    apr_pool_t *pools[2];
    apr_socket_t *socket;
    void *brigades[2];
    apr_memcache_server_t *server;
} private_conn_t;

/* Returns a duplicate of the server's one socket, or -1. apr_memcache closes its own on an error,
 * and the watchdog must never meet that number in another use. */
static int connect_to(apr_memcache_server_t *server)
{
    apr_os_sock_t socket = -1;
    void *resource;

    if (apr_reslist_acquire(server->conns, &resource) != APR_SUCCESS) {
        return -1;
    }
    const private_conn_t *conn = resource;
    if (conn->server == server && apr_os_sock_get(&socket, conn->socket) == APR_SUCCESS) {
        socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    }
    apr_reslist_release(server->conns, resource);
    return socket;
}

/* On a helper thread, since nothing can interrupt the look-up of a name. A connection that comes
 * too late for one caller serves the next. */
static void open_connection(void *data, mxh_helper_t *helper)
{
    mxh_memcached_connection_t *connection = *(void **)data;
    const mxh_endpoint_t *endpoint = connection->endpoint;
    apr_pool_t *pool = mxh_pool_create("mxh_memcached_connection");
    apr_memcache_server_t *server;

    (void)helper;
    if (apr_memcache_create(pool, 1, 0, &connection->client) == APR_SUCCESS
        && apr_memcache_server_create(pool, endpoint->host, endpoint->port, 0, 1, 1, 0, &server)
               == APR_SUCCESS
        && apr_memcache_add_server(connection->client, server) == APR_SUCCESS
        && (connection->socket = connect_to(server)) >= 0) {
        connection->pool = pool;
        connection->used_at = mxh_clock_steady();
        connection->state = OPEN;
    }
    else {
        apr_pool_destroy(pool);
        connection->state = CLOSED;
    }
    mxh_futex_wake(&connection->state, MXH_AMONG_THREADS);
}

static void close_connection(mxh_memcached_connection_t *connection)
{
    /* First, or apr_memcache's "quit" could block. */
    shutdown(connection->socket, SHUT_RDWR);
    close(connection->socket);
    apr_pool_destroy(connection->pool);
    connection->state = CLOSED;
}

bool mxh_memcached_is_connected(const mxh_memcached_connection_t *connection)
{
    return connection->state == OPEN;
}

/* A client that has failed is not kept, or it would shun its server for seconds, and then connect
 * on the caller's thread. */
static mxh_memcached_outcome_t call_watched(mxh_memcached_connection_t *connection,
                                            mxh_memcached_call_t *call, mxh_patience_t *patience)
{
    mxh_watch_t watch = {.socket = connection->socket, .patience = patience};

    if (!mxh_watch_begin(&watch)) {
        return MXH_MEMCACHED_CROWDED;
    }
    const bool is_answered = mxh_memcached_perform(connection->client, call);
    mxh_watch_end(&watch);

    connection->used_at = patience->spent_at;
    if (!is_answered || watch.has_struck) {
        close_connection(connection);
    }
    if (is_answered) {
        return MXH_MEMCACHED_ANSWERED;
    }
    return watch.has_struck ? MXH_MEMCACHED_SILENT : MXH_MEMCACHED_BROKEN;
}

static mxh_memcached_outcome_t call_anew(mxh_memcached_connection_t *connection,
                                         mxh_memcached_call_t *call, mxh_patience_t *patience)
{
    if (connection->state == CLOSED) {
        void *data = connection;

        connection->state = OPENING;
        if (!mxh_calls_start(connection->endpoint->openers,
                             &(mxh_call_t){open_connection, &data, sizeof(data), 0})) {
            connection->state = CLOSED;
            return MXH_MEMCACHED_CROWDED;
        }
    }
    if (!mxh_patience_await_change(patience, &connection->state, OPENING, MXH_AMONG_THREADS)) {
        return MXH_MEMCACHED_SILENT;
    }
    return connection->state == OPEN ? call_watched(connection, call, patience)
                                     : MXH_MEMCACHED_BROKEN;
}

mxh_memcached_outcome_t mxh_memcached_converse(mxh_memcached_connection_t *connection,
                                               mxh_memcached_call_t *call, mxh_patience_t *patience)
{
    /* With less than a slice left, even a healthy server would seem silent. */
    if (mxh_patience_spend(patience) < patience->slice) {
        return MXH_MEMCACHED_CROWDED;
    }
    if (connection->state == OPEN && patience->spent_at - connection->used_at > IDLE_LIFETIME) {
        close_connection(connection);
    }
    /* The server may have closed a kept connection, so that gets a second try. A silent one gets
     * none: it may have counted. */
    if (connection->state == OPEN) {
        const mxh_memcached_outcome_t outcome = call_watched(connection, call, patience);

        if (outcome != MXH_MEMCACHED_BROKEN) {
            return outcome;
        }
    }
    return call_anew(connection, call, patience);
}
