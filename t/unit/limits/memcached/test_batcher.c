#include "../../unit.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "limits/memcached/batcher.h"

#define AMPLE MXH_SEC(20)
#define BASE 1000000000U
#define THREADS 80
#define CALLS_A_THREAD 25
#define CALLS (THREADS * CALLS_A_THREAD)
#define KEYS 20

/* A server that knows only "incr <number below KEYS> <step>". */
static atomic_uint items[KEYS], commands;

static void *answer(void *data)
{
    FILE *input = data;
    char line[64], *step;

    while (fgets(line, sizeof(line), input) && *line == 'i') {
        atomic_uint *item = &items[strtoul(line + strlen("incr"), &step, 10)];
        const unsigned added = (unsigned)strtoul(step, NULL, 10);

        commands++;
        apr_sleep(200);
        dprintf(fileno(input), "%u\r\n", BASE + atomic_fetch_add(item, added) + added);
    }
    fclose(input);
    return NULL;
}

static void *serve(void *data)
{
    for (int socket; (socket = accept(*(int *)data, NULL, NULL)) >= 0;) {
        mxh_thread_start(answer, fdopen(socket, "r"));
    }
    return NULL;
}

/* It serves until the program ends; or never answers. */
static mxh_batcher_t *start_server(bool answers)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int *listener = apr_palloc(mxh_pool_create("server"), sizeof(*listener));

    signal(SIGPIPE, SIG_IGN);
    *listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(*listener, (void *)&address, sizeof(address)), 0);
    assert_int_equal(listen(*listener, SOMAXCONN), 0);
    getsockname(*listener, (void *)&address, &(socklen_t){sizeof(address)});
    assert_true(!answers || mxh_thread_start(serve, listener));
    return mxh_batcher_create(apr_psprintf(pool, "127.0.0.1:%d", ntohs(address.sin_port)));
}

typedef struct {
    mxh_batcher_t *batcher;
    apr_interval_time_t timeout;
    pthread_t thread;
    int key;
    apr_uint32_t counts[CALLS_A_THREAD]; /* 0 where there was no answer */
} asker_t;

static void *keep_raising(void *data)
{
    asker_t *asker = data;

    for (int i = 0; i < CALLS_A_THREAD; i++) {
        mxh_memcached_call_t call = {.task = MXH_TAKE_MARK, .step = 1};

        apr_snprintf(call.name, sizeof(call.name), "%d", asker->key);
        mxh_batcher_ask(asker->batcher, asker->timeout, &call);
        asker->counts[i] = call.count;
    }
    return NULL;
}

/* Every third thread has `some_timeout`. Returns the answers, of which no two may be alike. */
static int raise_in_parallel(mxh_batcher_t *batcher, int keys, apr_interval_time_t some_timeout)
{
    asker_t askers[THREADS];
    apr_table_t *seen = apr_table_make(pool, CALLS);

    for (int i = 0; i < THREADS; i++) {
        askers[i] =
            (asker_t){.batcher = batcher, .timeout = i % 3 ? AMPLE : some_timeout, .key = i % keys};
        assert_int_equal(pthread_create(&askers[i].thread, NULL, keep_raising, &askers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(askers[i].thread, NULL);
    }
    for (int i = 0; i < CALLS; i++) {
        const asker_t *asker = &askers[i % THREADS];
        const apr_uint32_t count = asker->counts[i / THREADS];
        const char *name = apr_psprintf(pool, "%u of %d", count - BASE, asker->key);

        if (count) {
            assert_in_range(count - BASE, 1, items[asker->key]);
            assert_null(apr_table_get(seen, name));
            apr_table_setn(seen, name, "");
        }
    }
    return apr_table_elts(seen)->nelts;
}

TEST(calls_for_one_key_go_together_and_each_gets_its_own_count)
{
    assert_int_equal(raise_in_parallel(start_server(true), 1, AMPLE), CALLS);
    assert_int_equal(items[0], CALLS);
    assert_true(commands < CALLS);
}

TEST(more_keys_than_connections_all_get_their_turn_and_those_who_give_up_leave_no_harm)
{
    mxh_batcher_t *batcher = start_server(true);

    assert_int_equal(raise_in_parallel(batcher, KEYS, AMPLE), CALLS);
    assert_in_range(raise_in_parallel(batcher, KEYS, 150), 1, CALLS - 1);
    assert_int_equal(raise_in_parallel(batcher, KEYS, AMPLE), CALLS);
}

/* It also holds apr_memcache to the layout from which its socket is taken. */
TEST(a_call_to_a_silent_server_is_ended)
{
    mxh_batcher_t *batcher = start_server(false);

    for (int i = 0; i < 2; i++) {
        mxh_memcached_call_t call = {.task = MXH_TAKE_MARK, .name = "0"};

        assert_int_equal(mxh_batcher_ask(batcher, MXH_MSEC(50), &call), MXH_MEMCACHED_SILENT);
        assert_int_equal(call.count, 0);
    }
}

TEST(a_stall_uses_up_one_slice_of_patience)
{
    mxh_patience_t patience = mxh_patience_of(MXH_SEC(4));
    int stalls = 0;

    do {
        patience.spent_at -= MXH_SEC(100);
        stalls++;
    } while (mxh_patience_spend(&patience));
    assert_int_equal(stalls, 4);
}

RUN_TESTS(cmocka_unit_test(calls_for_one_key_go_together_and_each_gets_its_own_count),
          cmocka_unit_test(
              more_keys_than_connections_all_get_their_turn_and_those_who_give_up_leave_no_harm),
          cmocka_unit_test(a_call_to_a_silent_server_is_ended),
          cmocka_unit_test(a_stall_uses_up_one_slice_of_patience))
