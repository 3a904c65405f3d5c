#include "limits/memcached/batcher.h"

#include <apr_strings.h>

#include "base/util.h"

#define CONNECTIONS 8
#define MAX_BATCH 64

enum {
    WAITING,
    LEADING,
    SERVED
};

/* On the stack of its thread, which may leave as soon as it is served. */
typedef struct caller_t {
    APR_RING_ENTRY(caller_t) link;
    mxh_memcached_call_t *call;
    const struct caller_t *leader; /* of the batch that it is in; else NULL */
    int line;                      /* a leader's */
    mxh_memcached_outcome_t outcome;
    atomic_uint state; /* changed under the mutex */
} caller_t;

struct mxh_batcher_t {
    pthread_mutex_t mutex;
    APR_RING_HEAD(caller_ring_t, caller_t) waiting; /* oldest first */
    mxh_endpoint_t endpoint;
    struct {
        const caller_t *leader; /* NULL while it is free */
        mxh_memcached_connection_t connection;
    } lines[CONNECTIONS];
};

mxh_batcher_t *mxh_batcher_create(const char *name)
{
    apr_pool_t *pool = mxh_pool_create("mxh_batcher");
    mxh_batcher_t *batcher = apr_pcalloc(pool, sizeof(*batcher));
    char *host = apr_pstrdup(pool, name), *scope;
    apr_port_t port = 0;

    if (*name != '/') {
        apr_parse_addr_port(&host, &scope, &port, name, pool);
    }
    pthread_mutex_init(&batcher->mutex, NULL);
    APR_RING_INIT(&batcher->waiting, caller_t, link);
    batcher->endpoint = (mxh_endpoint_t){host, port, mxh_calls_create(CONNECTIONS, CONNECTIONS)};
    for (int i = 0; i < CONNECTIONS; i++) {
        batcher->lines[i].connection.endpoint = &batcher->endpoint;
    }
    return batcher;
}

/* From here to mxh_batcher_ask, each function is called with the mutex held. */

static bool go_together(const caller_t *a, const caller_t *b)
{
    return a->call->reset == b->call->reset && strcmp(a->call->name, b->call->name) == 0;
}

/* A free line, connected if possible. -1 where there is none, or the caller's key is under way. */
static int line_for(const mxh_batcher_t *batcher, const caller_t *caller)
{
    int line = -1;

    for (int i = CONNECTIONS - 1; i >= 0; i--) {
        if (batcher->lines[i].leader) {
            if (go_together(batcher->lines[i].leader, caller)) {
                return -1;
            }
        }
        else if (line < 0 || mxh_memcached_is_connected(&batcher->lines[i].connection)
                 || !mxh_memcached_is_connected(&batcher->lines[line].connection)) {
            line = i;
        }
    }
    return line;
}

/* The oldest caller that can go has its turn. A batch ends with its leader's patience, so the
 * newest for that key leads. */
static caller_t *appoint_leader(mxh_batcher_t *batcher)
{
    caller_t *leader = NULL;
    int line = -1;

    MXH_RING_EACH (caller, &batcher->waiting, caller_t, link) {
        if (leader ? go_together(leader, caller) : (line = line_for(batcher, caller)) >= 0) {
            leader = caller;
        }
    }
    if (leader) {
        APR_RING_REMOVE(leader, link);
        batcher->lines[line].leader = leader;
        leader->line = line;
        leader->state = LEADING;
    }
    return leader;
}

static mxh_memcached_call_t gather(mxh_batcher_t *batcher, const caller_t *leader)
{
    mxh_memcached_call_t batch = *leader->call;
    int size = 1;

    MXH_RING_EACH (caller, &batcher->waiting, caller_t, link) {
        if (size < MAX_BATCH && go_together(leader, caller)) {
            size++;
            caller->leader = leader;
            batch.step += caller->call->step;
            batch.settled = MXH_MAX(batch.settled, caller->call->settled);
            batch.rechecks |= caller->call->rechecks;
        }
    }
    return batch;
}

/* Hands out the batch's counts from the highest down. */
static void serve(caller_t *caller, mxh_memcached_call_t *batch, mxh_memcached_outcome_t outcome)
{
    if (outcome == MXH_MEMCACHED_ANSWERED) {
        caller->call->reset = batch->reset;
        caller->call->count = batch->count;
        batch->count -= caller->call->step;
    }
    caller->outcome = outcome;
    caller->state = SERVED;
}

/* It releases the mutex, and wakes the others only then, so that none of them runs into it. */
static void lead(mxh_batcher_t *batcher, caller_t *leader, mxh_patience_t *patience)
{
    mxh_memcached_call_t batch = gather(batcher, leader);
    atomic_uint *sleepers[MAX_BATCH];
    int count = 0;

    pthread_mutex_unlock(&batcher->mutex);
    const mxh_memcached_outcome_t outcome =
        mxh_memcached_converse(&batcher->lines[leader->line].connection, &batch, patience);
    pthread_mutex_lock(&batcher->mutex);

    batcher->lines[leader->line].leader = NULL;
    serve(leader, &batch, outcome);
    MXH_RING_EACH (caller, &batcher->waiting, caller_t, link) {
        if (caller->leader == leader) {
            APR_RING_REMOVE(caller, link);
            sleepers[count++] = &caller->state;
            serve(caller, &batch, outcome);
        }
    }
    caller_t *next = appoint_leader(batcher);
    if (next) {
        sleepers[count++] = &next->state;
    }
    pthread_mutex_unlock(&batcher->mutex);
    for (int i = 0; i < count; i++) {
        mxh_futex_wake(sleepers[i], MXH_AMONG_THREADS);
    }
}

mxh_memcached_outcome_t mxh_batcher_ask(mxh_batcher_t *batcher, apr_interval_time_t timeout,
                                        mxh_memcached_call_t *call)
{
    mxh_patience_t patience = mxh_patience_of(timeout);
    caller_t self = {.call = call, .outcome = MXH_MEMCACHED_CROWDED};

    pthread_mutex_lock(&batcher->mutex);
    self.line = line_for(batcher, &self);
    if (self.line >= 0) {
        batcher->lines[self.line].leader = &self;
        lead(batcher, &self, &patience);
        return self.outcome;
    }
    APR_RING_INSERT_TAIL(&batcher->waiting, &self, caller_t, link);
    pthread_mutex_unlock(&batcher->mutex);

    mxh_patience_await_change(&patience, &self.state, WAITING, MXH_AMONG_THREADS);
    if (self.state == SERVED) {
        return self.outcome;
    }
    pthread_mutex_lock(&batcher->mutex);
    if (self.state == LEADING) {
        lead(batcher, &self, &patience);
        return self.outcome;
    }
    if (self.state == WAITING) {
        APR_RING_REMOVE(&self, link);
    }
    pthread_mutex_unlock(&batcher->mutex);
    return self.outcome;
}
