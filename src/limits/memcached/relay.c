#include "limits/memcached/relay.h"

#include <poll.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/util.h"
#include "limits/memcached/patience.h"

#define THREADS 8
#define ANSWERS 4096
#define ANSWER_SECONDS 2
#define HEARTBEAT_MS 500
#define LONGEST_SILENCE MXH_SEC(2)

/* For the way there and back, beyond the call's own timeout. */
#define TRANSIT MXH_MSEC(50)

typedef struct {
    apr_uint64_t ticket, server;
    apr_interval_time_t timeout;
    apr_time_t deadline;
    mxh_memcached_call_t call;
} question_t;

typedef struct {
    apr_uint32_t count, reset; /* the count is 0 on failure */
} answer_t;

static mxh_relay_t *served_relay;
static const apr_array_header_t *served_servers;
static atomic_bool is_stopped;

apr_size_t mxh_relay_size(void)
{
    return sizeof(mxh_relay_t) + mxh_table_size(ANSWERS, sizeof(answer_t));
}

apr_status_t mxh_relay_init(void *memory, apr_pool_t *pool)
{
    mxh_relay_t *relay = memory;

    relay->answers = mxh_table_init(relay + 1, ANSWERS, sizeof(answer_t));
    return mxh_channel_open(&relay->questions, sizeof(question_t), pool);
}

static bool await_answer(mxh_relay_t *relay, const question_t *question, answer_t *answer)
{
    mxh_patience_t patience = mxh_patience_of(question->timeout + TRANSIT);
    atomic_uint *bell = &relay->bells[question->ticket % MXH_RELAY_BELLS];
    unsigned rings;

    do {
        rings = *bell;
        if (mxh_table_read(relay->answers, question->ticket, mxh_clock_unix(), answer,
                           sizeof(*answer))) {
            return true;
        }
    } while (mxh_patience_await_change(&patience, bell, rings, MXH_AMONG_PROCESSES));
    return false;
}

bool mxh_relay_ask(mxh_relay_t *relay, const mxh_memcached_t *server, apr_interval_time_t timeout,
                   mxh_memcached_call_t *call)
{
    apr_time_t began = mxh_clock_steady();
    question_t question = {mxh_digest_join(++relay->tickets, 0), server->digest, timeout,
                           began + timeout + TRANSIT, *call};
    bool is_down = server->health->is_down;
    answer_t answer = {0};

    /* A question about a server that is down only starts a probe, where none is at work. */
    if (is_down && began < server->health->probed_until) {
        return false;
    }
    if (began - relay->served_at > LONGEST_SILENCE + timeout
        || !mxh_channel_send(&relay->questions, &question)) {
        server->health->errors++;
        return false;
    }
    if (!is_down && !await_answer(relay, &question, &answer)) {
        server->health->errors++;
    }
    call->count = answer.count;
    call->reset = answer.reset;
    return answer.count != 0;
}

static void answer_question(question_t *question)
{
    answer_t answer = {0};
    mxh_slot_t slot;

    for (int i = 0; i < served_servers->nelts; i++) {
        const mxh_memcached_t *server = APR_ARRAY_IDX(served_servers, i, mxh_memcached_t *);

        if (server->digest == question->server
            && mxh_memcached_ask(server, question->timeout, &question->call)) {
            answer = (answer_t){question->call.count, question->call.reset};
        }
    }
    apr_uint32_t now = mxh_clock_unix();
    if (mxh_table_claim(served_relay->answers, question->ticket, (mxh_holder_t){0}, now, &slot)) {
        *(answer_t *)slot.value = answer;
        slot.entry->expires = now + ANSWER_SECONDS;
        slot.entry->weight = (apr_uint32_t)served_relay->tickets;
        mxh_table_release(&slot);
    }
    atomic_uint *bell = &served_relay->bells[question->ticket % MXH_RELAY_BELLS];
    ++*bell;
    mxh_futex_wake(bell, MXH_AMONG_PROCESSES);
}

/* One thread listens at a time, or each question would wake them all. */
static bool await_question(question_t *question)
{
    static pthread_mutex_t listening = PTHREAD_MUTEX_INITIALIZER;
    const mxh_channel_t *questions = &served_relay->questions;
    bool has_come = false;

    pthread_mutex_lock(&listening);
    while (!is_stopped && !has_come) {
        served_relay->served_at = mxh_clock_steady();
        has_come = mxh_channel_receive(questions, question);
        if (!has_come) {
            poll(&(struct pollfd){questions->reading, POLLIN, 0}, 1, HEARTBEAT_MS);
        }
    }
    pthread_mutex_unlock(&listening);
    return has_come;
}

static void *serve(void *unused)
{
    question_t question;

    while (await_question(&question)) {
        if (mxh_clock_steady() < question.deadline) {
            answer_question(&question);
        }
    }
    return unused;
}

bool mxh_relay_serve(mxh_relay_t *relay, const apr_array_header_t *servers)
{
    bool has_started = true;

    served_relay = relay;
    served_servers = servers;
    for (int i = 0; i < THREADS && has_started; i++) {
        has_started = mxh_thread_start(serve, NULL);
    }
    return has_started;
}

void mxh_relay_stop(void)
{
    is_stopped = true;
}
