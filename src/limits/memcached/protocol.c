#include "limits/memcached/protocol.h"

#include <apr_memcache.h>
#include <apr_strings.h>

#include "base/text.h"
#include "base/util.h"

#define KEY_SIZE (MXH_MEMCACHED_NAME_SIZE + 24)
#define MAX_TRIES 3

/* memcached expires items up to a second early, and hosts' clocks differ a little. */
#define SLACK_SECONDS 5

/* A longer lifetime is read as a Unix time. */
#define MAX_RELATIVE_SECONDS 2592000

/* apr_memcache takes any answer that starts with digits for a number. Counts are stored above this
 * base, so that junk such as "220 ready", or half a number, is no count. */
#define COUNT_BASE 1000000000U

typedef apr_status_t store_fn(apr_memcache_t *, const char *, char *, apr_size_t, apr_uint32_t,
                              apr_uint16_t);

static apr_status_t store(store_fn *command, apr_memcache_t *client, const char *key,
                          apr_uint32_t value, const mxh_memcached_call_t *call)
{
    char digits[sizeof("4294967295")];
    apr_uint32_t lifetime = call->length + SLACK_SECONDS;

    apr_snprintf(digits, sizeof(digits), "%u", value);
    return command(client, key, digits, strlen(digits),
                   lifetime > MAX_RELATIVE_SECONDS ? call->now + lifetime : lifetime, 0);
}

/* apr_memcache reports junk, errors and a closed connection as success with the value 0. */
static apr_status_t increment(apr_memcache_t *client, const char *key, apr_int32_t step,
                              apr_uint32_t *value)
{
    apr_status_t status = apr_memcache_incr(client, key, step, value);

    return status == APR_SUCCESS && *value == 0 ? APR_EGENERAL : status;
}

/* Stores `*value` unless another host was first, and then reads theirs. Adding 0 is the way to read
 * that parses no lengths from the server. */
static apr_status_t agree(apr_memcache_t *client, const char *key, apr_uint32_t *value,
                          const mxh_memcached_call_t *call)
{
    apr_status_t status = store(apr_memcache_add, client, key, *value, call);

    return status == APR_EEXIST ? increment(client, key, 0, value) : status;
}

static apr_status_t agree_on_reset(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    apr_uint32_t reset = call->reset;
    apr_status_t status = agree(client, call->name, &reset, call);

    /* The key outlives its window. Hosts agree on the successor under a key of its own, and then
     * all write the same value. */
    for (int tries = 0; status == APR_SUCCESS; tries++) {
        char key[KEY_SIZE];

        if (reset > call->now && reset - call->now <= call->length + SLACK_SECONDS) {
            call->reset = reset;
            return tries ? store(apr_memcache_set, client, call->name, reset, call) : status;
        }
        if (tries == MAX_TRIES) {
            return APR_EGENERAL;
        }
        apr_snprintf(key, sizeof(key), "%s:%u:next", call->name, reset);
        reset = call->reset;
        status = agree(client, key, &reset, call);
    }
    return status;
}

static void make_count_key(const mxh_memcached_call_t *call, char key[KEY_SIZE])
{
    apr_snprintf(key, KEY_SIZE, "%s:%u", call->name, call->reset);
}

static apr_status_t count_request(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    const apr_uint32_t least = COUNT_BASE + call->settled + 1;
    apr_uint32_t value = 0;
    char key[KEY_SIZE];

    make_count_key(call, key);
    apr_status_t status = increment(client, key, 1, &value);
    for (int tries = 0; status == APR_NOTFOUND && tries < MAX_TRIES; tries++) {
        if ((status = agree_on_reset(client, call)) != APR_SUCCESS) {
            continue;
        }
        make_count_key(call, key);
        value = least;
        status = store(apr_memcache_add, client, key, value, call);
        if (status == APR_EEXIST) {
            status = increment(client, key, 1, &value);
        }
    }
    if (status != APR_SUCCESS || value <= COUNT_BASE || value > APR_INT32_MAX) {
        return APR_EGENERAL;
    }
    call->count = MXH_MAX(value, least) - COUNT_BASE;
    return value < least ? store(apr_memcache_set, client, key, least, call) : APR_SUCCESS;
}

/* A missing mark starts at a random number, and never expires. */
static apr_status_t take_mark(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    const apr_int32_t step = call->task == MXH_RAISE_MARK;
    apr_status_t status = increment(client, call->name, step, &call->count);

    if (status == APR_NOTFOUND
        && apr_generate_random_bytes((unsigned char *)&call->count, sizeof(call->count))
               == APR_SUCCESS) {
        char digits[sizeof("4294967295")];

        call->count = COUNT_BASE + 1 + call->count / 4;
        apr_snprintf(digits, sizeof(digits), "%u", call->count);
        status = apr_memcache_add(client, call->name, digits, strlen(digits), 0, 0);
        if (status == APR_EEXIST) {
            status = increment(client, call->name, step, &call->count);
        }
    }
    return status == APR_SUCCESS && call->count > COUNT_BASE ? APR_SUCCESS : APR_EGENERAL;
}

static apr_memcache_t *create_client(const mxh_endpoint_t *endpoint, apr_pool_t *pool)
{
    apr_memcache_server_t *server;
    apr_memcache_t *client;

    if (apr_memcache_create(pool, 1, 0, &client) != APR_SUCCESS
        || apr_memcache_server_create(pool, endpoint->host, endpoint->port, 0, 1, 1, 0, &server)
               != APR_SUCCESS
        || apr_memcache_add_server(client, server) != APR_SUCCESS) {
        return NULL;
    }
    return client;
}

void mxh_memcached_count(void *data, mxh_helper_t *helper)
{
    mxh_memcached_call_t *call = data;

    /* A kept connection may have been closed long ago, so it gets a second try on a new one. A
     * client that has failed is replaced, or it would shun its server for seconds. */
    for (int tries = helper->state ? 2 : 1; tries; tries--) {
        if (!helper->state) {
            helper->state = create_client(call->endpoint, helper->pool);
        }
        if (helper->state
            && (call->task == MXH_COUNT_REQUEST ? count_request : take_mark)(helper->state, call)
                   == APR_SUCCESS) {
            return;
        }
        apr_pool_clear(helper->pool);
        helper->state = NULL;
    }
    call->count = 0;
}

static bool answers(apr_sockaddr_t *address, apr_interval_time_t timeout, apr_pool_t *pool)
{
    static const char question[] = "incr mxh:probe 1\r\n", expected[] = "NOT_FOUND\r\n";
    char answer[sizeof(expected)] = "";
    apr_size_t sent = sizeof(question) - 1, received = sizeof(answer) - 1;
    apr_socket_t *socket;

    return apr_socket_create(&socket, address->family, SOCK_STREAM, 0, pool) == APR_SUCCESS
           && apr_socket_timeout_set(socket, timeout) == APR_SUCCESS
           && apr_socket_connect(socket, address) == APR_SUCCESS
           && apr_socket_send(socket, question, &sent) == APR_SUCCESS
           && apr_socket_recv(socket, answer, &received) == APR_SUCCESS
           && strcmp(answer, expected) == 0;
}

bool mxh_memcached_probe(const mxh_endpoint_t *endpoint, apr_interval_time_t timeout,
                         apr_pool_t *pool)
{
    apr_sockaddr_t *address;

    if (apr_sockaddr_info_get(&address, endpoint->host,
                              *endpoint->host == '/' ? APR_UNIX : APR_UNSPEC, endpoint->port, 0,
                              pool)
        != APR_SUCCESS) {
        return false;
    }
    while (address && !answers(address, timeout, pool)) {
        address = address->next;
    }
    return address != NULL;
}
