#include "limits/memcached/protocol.h"

#include <apr_strings.h>

#include "base/util.h"
#include "limits/counter.h"

#define KEY_SIZE (MXH_MEMCACHED_NAME_SIZE + 24)
#define MAX_TRIES 3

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
    /* memcached expires items up to a second early, and hosts' clocks differ a little. */
    apr_uint32_t lifetime = call->length + MXH_CLOCK_SLACK;

    apr_snprintf(digits, sizeof(digits), "%u", value);
    return command(client, key, digits, strlen(digits),
                   lifetime > MAX_RELATIVE_SECONDS ? call->now + lifetime : lifetime, 0);
}

/* apr_memcache reports junk, errors and a closed connection as success with the value 0. */
static apr_status_t increment(apr_memcache_t *client, const char *key, apr_uint32_t step,
                              apr_uint32_t *value)
{
    apr_status_t status = apr_memcache_incr(client, key, (apr_int32_t)step, value);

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

static bool is_current(apr_uint32_t reset, const mxh_memcached_call_t *call)
{
    return reset > call->now && reset - call->now <= call->length + MXH_CLOCK_SLACK;
}

static apr_status_t agree_on_reset(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    apr_uint32_t reset = call->reset;
    apr_status_t status = agree(client, call->name, &reset, call);

    /* The key outlives its window. Hosts agree on the successor under a key of its own, and then
     * all write the same value. */
    for (int tries = 0; status == APR_SUCCESS; tries++) {
        char key[KEY_SIZE];

        if (is_current(reset, call)) {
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

/* The reset's own key has the last word. Where it is missing, its copy says what to propose. */
static apr_status_t find_reset(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    apr_uint32_t copy = call->reset, reset;
    char key[KEY_SIZE];

    apr_snprintf(key, sizeof(key), "%s:copy", call->name);
    apr_status_t status = store(apr_memcache_add, client, key, copy, call);
    if (status == APR_EEXIST) {
        status = increment(client, call->name, 0, &reset);
        if (status == APR_SUCCESS && is_current(reset, call)) {
            call->reset = reset;
            return status;
        }
        if (status == APR_SUCCESS || status == APR_NOTFOUND) {
            status = increment(client, key, 0, &copy);
        }
    }
    if (status != APR_SUCCESS) {
        return status;
    }
    if (is_current(copy, call)) {
        call->reset = copy;
    }
    status = agree_on_reset(client, call);
    return status == APR_SUCCESS && copy != call->reset
               ? store(apr_memcache_set, client, key, call->reset, call)
               : status;
}

/* APR_NOTFOUND unless the host knows the window. Without rechecks, a host whose count has outlived
 * both the reset and its copy would never notice. */
static apr_status_t confirm_reset(apr_memcache_t *client, const mxh_memcached_call_t *call)
{
    apr_uint32_t reset = call->reset;

    if (!call->settled) {
        return APR_NOTFOUND;
    }
    apr_status_t status = call->rechecks ? increment(client, call->name, 0, &reset) : APR_SUCCESS;
    return status == APR_SUCCESS && reset != call->reset ? APR_NOTFOUND : status;
}

static void make_count_key(const mxh_memcached_call_t *call, char key[KEY_SIZE])
{
    apr_snprintf(key, KEY_SIZE, "%s:%u", call->name, call->reset);
}

static apr_status_t count_requests(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    const apr_uint32_t own_reset = call->reset;
    apr_uint32_t least = COUNT_BASE + call->settled + call->step, value = 0;
    apr_status_t status = confirm_reset(client, call);
    char key[KEY_SIZE];

    if (status == APR_SUCCESS) {
        make_count_key(call, key);
        status = increment(client, key, call->step, &value);
    }
    for (int tries = 0; status == APR_NOTFOUND && tries < MAX_TRIES; tries++) {
        if ((status = find_reset(client, call)) != APR_SUCCESS) {
            continue;
        }
        /* A host whose clock is ahead has opened the next window. */
        if (call->reset >= (apr_uint64_t)own_reset + call->length) {
            least = COUNT_BASE + call->step;
        }
        make_count_key(call, key);
        value = least;
        status = store(apr_memcache_add, client, key, value, call);
        if (status == APR_EEXIST) {
            status = increment(client, key, call->step, &value);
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
    apr_status_t status = increment(client, call->name, call->step, &call->count);

    if (status == APR_NOTFOUND
        && apr_generate_random_bytes((unsigned char *)&call->count, sizeof(call->count))
               == APR_SUCCESS) {
        char digits[sizeof("4294967295")];

        call->count = COUNT_BASE + 1 + call->step + call->count / 4;
        apr_snprintf(digits, sizeof(digits), "%u", call->count);
        status = apr_memcache_add(client, call->name, digits, strlen(digits), 0, 0);
        if (status == APR_EEXIST) {
            status = increment(client, call->name, call->step, &call->count);
        }
    }
    return status == APR_SUCCESS && call->count > COUNT_BASE ? APR_SUCCESS : APR_EGENERAL;
}

static bool read_stamp(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    apr_status_t status = increment(client, call->name, 0, &call->count);

    if (status == APR_NOTFOUND) {
        call->count = MXH_NO_STAMP;
        return true;
    }
    return status == APR_SUCCESS && call->count > COUNT_BASE;
}

/* Whatever the key holds, a healthy server has one of two answers. */
static apr_status_t probe(apr_memcache_t *client)
{
    apr_status_t status = apr_memcache_delete(client, "mxh:probe", 0);

    return status == APR_NOTFOUND ? APR_SUCCESS : status;
}

bool mxh_memcached_perform(apr_memcache_t *client, mxh_memcached_call_t *call)
{
    switch (call->task) {
    case MXH_COUNT_REQUESTS:
        return count_requests(client, call) == APR_SUCCESS;
    case MXH_TAKE_MARK:
        return take_mark(client, call) == APR_SUCCESS;
    case MXH_READ_STAMP:
        return read_stamp(client, call);
    case MXH_WRITE_STAMP:
        call->count = call->reset;
        return store(apr_memcache_set, client, call->name, call->reset, call) == APR_SUCCESS;
    default:
        return probe(client) == APR_SUCCESS;
    }
}
