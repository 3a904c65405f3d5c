#include "../unit.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digest.h"
#include "limits/counter.h"

#define NOW 1789000000
#define WRITERS 3

typedef struct {
    apr_uint32_t count, reset;
    bool blocked;
} reference_t;

static void *shared_memory(apr_size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

static mxh_table_t *make_table(apr_size_t capacity, apr_size_t value_size)
{
    return mxh_table_init(shared_memory(mxh_table_size(capacity, value_size)), capacity,
                          value_size);
}

static mxh_bucket_t bucket_of(apr_uint32_t client, apr_uint32_t limit, apr_uint32_t window)
{
    return (mxh_bucket_t){mxh_digest(&client, sizeof(client)), limit, window, {0}};
}

static bool is_present(mxh_table_t *table, apr_uint32_t client, apr_uint32_t now)
{
    apr_uint32_t unused;

    return mxh_table_read(table, bucket_of(client, 0, 0).key, now, &unused, sizeof(unused));
}

static apr_uint64_t rank_of(const reference_t *reference)
{
    return (apr_uint64_t)reference->blocked << 32 | reference->count;
}

/* One set is full: the table must have given up exactly one client, and one of the lightest. */
static void follow_eviction(mxh_table_t *table, reference_t *all, apr_uint32_t clients,
                            apr_uint32_t now)
{
    apr_uint64_t lightest = APR_UINT64_MAX;
    int live = 0, lost = 0;

    for (apr_uint32_t i = 0; i < clients; i++) {
        if (all[i].reset > now) {
            live++;
            lightest = MXH_MIN(lightest, rank_of(&all[i]));
        }
    }
    for (apr_uint32_t i = 0; i < clients; i++) {
        if (all[i].reset > now && !is_present(table, i, now)) {
            assert_int_equal(rank_of(&all[i]), lightest);
            all[i].reset = 0;
            lost++;
        }
    }
    assert_int_equal(lost, live == MXH_TABLE_WAYS);
}

static void compare_with_reference(apr_size_t capacity, apr_uint32_t clients)
{
    mxh_table_t *table = make_table(capacity, MXH_COUNTER_VALUE_SIZE);
    reference_t *all = apr_pcalloc(pool, clients * sizeof(*all));
    apr_uint32_t now = NOW, refusals = 0;

    for (int step = 0; step < 100000; step++) {
        /* Some clients are far busier than others. */
        apr_uint32_t client = (apr_uint32_t)(next_random() % (1 + next_random() % clients));
        mxh_bucket_t bucket = bucket_of(client, 1 + client % 7, 1 + client % 11);
        reference_t *expected = &all[client];

        now += next_random() % 50 == 0;
        mxh_tally_t tally = mxh_counter_take(table, &bucket, now);
        if (expected->reset <= now) {
            if (capacity == MXH_TABLE_WAYS) {
                follow_eviction(table, all, clients, now);
            }
            *expected = (reference_t){.reset = now + bucket.window};
        }
        bool admitted = expected->count < bucket.limit;
        assert_int_equal(tally.newly_blocked, !admitted && !expected->blocked);
        expected->count += admitted;
        expected->blocked = !admitted;
        assert_int_equal(tally.admitted, admitted);
        assert_int_equal(tally.count, expected->count);
        assert_int_equal(tally.reset, expected->reset);
        refusals += !admitted;
    }
    assert_in_range(refusals, 1000, 99000);
}

TEST(a_roomy_table_counts_as_a_plain_array_does)
{
    compare_with_reference(4096, 200);
}

TEST(a_full_table_gives_up_the_expired_and_then_the_lightest)
{
    compare_with_reference(MXH_TABLE_WAYS, 60);
}

TEST(one_off_clients_never_free_a_blocked_one)
{
    mxh_table_t *table = make_table(64, MXH_COUNTER_VALUE_SIZE);
    mxh_bucket_t blocked = bucket_of(0, 1, 60);

    assert_true(mxh_counter_take(table, &blocked, NOW).admitted);
    assert_false(mxh_counter_take(table, &blocked, NOW).admitted);
    for (apr_uint32_t client = 1; client < 100000; client++) {
        mxh_bucket_t other = bucket_of(client, 1, 60);

        assert_true(mxh_counter_take(table, &other, NOW + 1).admitted);
    }
    assert_false(mxh_counter_take(table, &blocked, NOW + 59).admitted);
    assert_true(mxh_counter_take(table, &blocked, NOW + 60).admitted);
}

static mxh_bucket_t held_by(apr_uint32_t account, apr_uint32_t site, apr_uint32_t client)
{
    mxh_bucket_t bucket = bucket_of(client, 1, 60);

    bucket.holder = (mxh_holder_t){account, site};
    return bucket;
}

/* Her clients are all blocked, which would otherwise make them the last to go. */
TEST(the_account_and_then_the_site_that_holds_most_gives_way)
{
    mxh_table_t *table = make_table(MXH_TABLE_WAYS, MXH_COUNTER_VALUE_SIZE);
    const apr_uint32_t his = 7, her_other_sites = 2;
    apr_uint32_t blocked[3] = {0};

    for (apr_uint32_t client = 0; client < 1000; client++) {
        bool is_kept = client < his + her_other_sites;
        mxh_bucket_t bucket =
            client < his ? held_by(1, 0, client) : held_by(2, is_kept ? 1 : 2, client);

        for (int i = 0; i < (is_kept ? 1 : 2); i++) {
            mxh_counter_take(table, &bucket, NOW);
        }
    }
    for (apr_uint32_t client = 0; client < his + her_other_sites; client++) {
        assert_true(is_present(table, client, NOW));
    }
    assert_int_equal(mxh_counter_census(table, NOW, blocked, MXH_COUNT(blocked)), MXH_TABLE_WAYS);
    assert_int_equal(blocked[0] + blocked[1], 0);
    assert_int_equal(blocked[2], MXH_TABLE_WAYS - his - her_other_sites);
}

TEST(neighbouring_addresses_spread_over_the_table)
{
    const apr_uint32_t clients = 65536;
    mxh_table_t *table = make_table((apr_size_t)4 * clients, MXH_COUNTER_VALUE_SIZE);

    for (apr_uint32_t i = 0; i < clients; i++) {
        mxh_address_t address = {{[10] = 0xff, 0xff, 10, 0, i >> 8, i & 0xff}};

        mxh_counter_take(table, &(mxh_bucket_t){mxh_address_key(&address, 1, 0, 0), 1, 60, {0}},
                         NOW);
    }
    assert_int_equal(mxh_counter_census(table, NOW, NULL, 0), clients);
}

TEST(a_late_answer_does_not_replace_the_next_window)
{
    mxh_table_t *table = make_table(16, MXH_COUNTER_VALUE_SIZE);
    mxh_bucket_t bucket = bucket_of(1, 5, 60);

    mxh_counter_take(table, &bucket, NOW);
    mxh_counter_settle(table, &bucket, &(mxh_tally_t){.count = 5, .reset = NOW}, NOW);
    assert_int_equal(mxh_counter_take(table, &bucket, NOW).count, 2);

    mxh_counter_settle(table, &bucket,
                       &(mxh_tally_t){.admitted = true, .count = 4, .reset = NOW + 9}, NOW);
    mxh_tally_t tally = mxh_counter_take(table, &bucket, NOW);
    assert_int_equal(tally.count, 5);
    assert_int_equal(tally.settled, 4);
    assert_int_equal(tally.reset, NOW + 9);
}

TEST(a_window_that_another_host_opened_early_starts_afresh)
{
    mxh_table_t *table = make_table(16, MXH_COUNTER_VALUE_SIZE);
    mxh_bucket_t bucket = bucket_of(1, 5, 60);
    mxh_tally_t old = {.admitted = true, .count = 4, .reset = NOW + 1};
    mxh_tally_t next = {.admitted = true, .count = 2, .reset = NOW + 61};

    mxh_counter_settle(table, &bucket, &old, NOW);
    mxh_counter_settle(table, &bucket, &next, NOW);
    assert_int_equal(next.reset, NOW + 60);
    mxh_counter_settle(table, &bucket, &old, NOW);

    mxh_tally_t tally = mxh_counter_take(table, &bucket, NOW + 1);
    assert_int_equal(tally.count, 3);
    assert_int_equal(tally.settled, 2);
    assert_int_equal(tally.reset, NOW + 61);
}

TEST(a_clock_that_steps_back_keeps_the_count_and_lengthens_no_wait)
{
    static const apr_uint32_t steps[] = {1, MXH_CLOCK_SLACK, MXH_CLOCK_SLACK + 1, 3600, 86400000};
    mxh_table_t *table = make_table(16, MXH_COUNTER_VALUE_SIZE);

    for (apr_size_t i = 0; i < MXH_COUNT(steps); i++) {
        const mxh_bucket_t bucket = bucket_of(steps[i], 1, 60);
        const apr_uint32_t now = NOW - steps[i];

        assert_true(mxh_counter_take(table, &bucket, NOW).admitted);
        mxh_tally_t tally = mxh_counter_take(table, &bucket, now);
        assert_false(tally.admitted);
        assert_int_equal(tally.reset, now + 60);
        assert_true(mxh_counter_take(table, &bucket, now + 60 + MXH_CLOCK_SLACK).admitted);
    }
}

TEST(a_thread_that_read_the_clock_a_moment_earlier_moves_no_reset)
{
    mxh_table_t *table = make_table(16, MXH_COUNTER_VALUE_SIZE);
    mxh_bucket_t bucket = bucket_of(1, 5, 60);

    mxh_counter_take(table, &bucket, NOW);
    mxh_counter_take(table, &bucket, NOW - 1);
    assert_int_equal(mxh_counter_take(table, &bucket, NOW).reset, NOW + 60);
}

typedef struct {
    mxh_table_t *counters, *records;
    atomic_uint admitted;
} arena_t;

/* A record is whole when all its words are equal. */
#define RECORD_WORDS 512

static void write_for_ever(arena_t *arena, const mxh_bucket_t *bucket)
{
    for (apr_uint64_t word = 1;; word++) {
        mxh_slot_t slot;

        arena->admitted += mxh_counter_take(arena->counters, bucket, NOW).admitted;
        if (mxh_table_claim(arena->records, bucket->key, bucket->holder, NOW, &slot)) {
            for (int i = 0; i < RECORD_WORDS; i++) {
                ((volatile apr_uint64_t *)slot.value)[i] = word;
            }
            slot.entry->expires = MXH_NEVER;
            mxh_table_release(&slot);
        }
    }
}

static pid_t start_writer(arena_t *arena, const mxh_bucket_t *bucket)
{
    pid_t pid = fork();

    if (pid == 0) {
        alarm(60); /* in case a failed assertion leaves it behind */
        write_for_ever(arena, bucket);
    }
    assert_true(pid > 0);
    return pid;
}

static void kill_writer(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

TEST(killed_writers_leave_no_lock_no_torn_record_and_no_lost_count)
{
    const unsigned kills = 200;
    arena_t *arena = shared_memory(sizeof(*arena));
    mxh_bucket_t bucket = bucket_of(1, APR_INT32_MAX, 60);
    apr_uint64_t record[RECORD_WORDS];
    pid_t writers[WRITERS];
    int records_read = 0;

    arena->counters = make_table(16, MXH_COUNTER_VALUE_SIZE);
    arena->records = make_table(16, sizeof(record));
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = start_writer(arena, &bucket);
    }
    for (unsigned round = 0; round < kills; round++) {
        usleep(500 + next_random() % 1500);
        kill_writer(writers[round % WRITERS]);
        if (mxh_table_read(arena->records, bucket.key, NOW, record, sizeof(record))) {
            assert_memory_equal(record, record + 1, sizeof(record) - sizeof(*record));
            records_read++;
        }
        writers[round % WRITERS] = start_writer(arena, &bucket);
    }
    for (int i = 0; i < WRITERS; i++) {
        kill_writer(writers[i]);
    }
    /* A writer may die between the table's count and its own. */
    assert_true(records_read > 0 && arena->admitted > kills);
    assert_in_range(mxh_counter_take(arena->counters, &bucket, NOW).count - 1, arena->admitted,
                    arena->admitted + kills + WRITERS);
}

RUN_TESTS(cmocka_unit_test(a_roomy_table_counts_as_a_plain_array_does),
          cmocka_unit_test(a_full_table_gives_up_the_expired_and_then_the_lightest),
          cmocka_unit_test(one_off_clients_never_free_a_blocked_one),
          cmocka_unit_test(the_account_and_then_the_site_that_holds_most_gives_way),
          cmocka_unit_test(neighbouring_addresses_spread_over_the_table),
          cmocka_unit_test(a_late_answer_does_not_replace_the_next_window),
          cmocka_unit_test(a_window_that_another_host_opened_early_starts_afresh),
          cmocka_unit_test(a_clock_that_steps_back_keeps_the_count_and_lengthens_no_wait),
          cmocka_unit_test(a_thread_that_read_the_clock_a_moment_earlier_moves_no_reset),
          cmocka_unit_test(killed_writers_leave_no_lock_no_torn_record_and_no_lost_count))
