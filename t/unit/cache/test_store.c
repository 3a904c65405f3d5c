#include "../unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digest.h"
#include "cache/store.h"

#define BYTES ((apr_size_t)1024 * 1024)
#define SITES 4
#define LARGEST 40000
#define NOW 1
#define LATER 1000

static const mxh_holder_t shop = {1, 0}, blog = {1, 1}, neighbour = {2, 2};

static mxh_store_t *make_store(void)
{
    return mxh_store_init(mmap(NULL, mxh_store_size(BYTES, SITES), PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                          BYTES, SITES);
}

static apr_uint64_t key_of(mxh_holder_t holder, int number)
{
    return mxh_digest_join(holder.site, (apr_uint64_t)number);
}

/* Every byte follows from the key and the size. */
static mxh_span_t content_of(apr_uint64_t key, apr_size_t size, char *room)
{
    for (apr_size_t i = 0; i < size; i++) {
        room[i] = (char)((key >> i % 57) + i / 251 + size);
    }
    return (mxh_span_t){room, size};
}

static bool put_labelled(mxh_store_t *store, mxh_store_label_t label, apr_size_t size,
                         apr_time_t now)
{
    static char room[LARGEST];
    mxh_span_t whole = content_of(label.key, size, room);
    mxh_span_t parts[] = {{room, size / 3}, {"", 0}, mxh_span_after(whole, size / 3)};

    return mxh_store_put(store, &label, parts, MXH_COUNT(parts), now);
}

static void put(mxh_store_t *store, mxh_holder_t holder, int first, int end, apr_size_t size)
{
    for (int i = first; i < end; i++) {
        assert_true(put_labelled(store, (mxh_store_label_t){key_of(holder, i), 1, holder, LATER},
                                 size, NOW));
    }
}

/* Reads a range of entries, checks each that it finds, and counts them. */
static int count(mxh_store_t *store, mxh_holder_t holder, int first, int end)
{
    static char room[LARGEST];
    apr_pool_t *scratch = mxh_pool_create("scratch");
    int found = 0;

    for (int i = first; i < end; i++) {
        mxh_span_t entry = mxh_store_get(store, key_of(holder, i), NOW, scratch);

        if (entry.data) {
            assert_memory_equal(entry.data, content_of(key_of(holder, i), entry.size, room).data,
                                entry.size);
            found++;
        }
    }
    apr_pool_destroy(scratch);
    return found;
}

TEST(an_entry_of_any_size_comes_back_whole_until_it_expires)
{
    const apr_size_t sizes[] = {1, 1023, 1024, 1025, 2048, LARGEST};
    mxh_store_t *store = make_store();

    for (apr_size_t i = 0; i < MXH_COUNT(sizes); i++) {
        put(store, shop, 0, 1, sizes[i]);
        assert_int_equal(count(store, shop, 0, 2), 1);
        assert_int_equal(mxh_store_get(store, key_of(shop, 0), LATER - 1, pool).size, sizes[i]);
    }
    assert_null(mxh_store_get(store, key_of(shop, 0), LATER, pool).data);
    assert_in_range(mxh_store_used(store), LARGEST, LARGEST * 11 / 10);
}

TEST(one_off_entries_do_not_push_out_those_in_use)
{
    mxh_store_t *store = make_store();

    put(store, shop, 0, 150, 4000);
    assert_int_equal(count(store, shop, 0, 150), 150);
    put(store, shop, 1000, 6000, 4000);
    assert_int_equal(count(store, shop, 0, 150), 150);
    assert_true(mxh_store_used(store) <= mxh_store_capacity(store));
}

TEST(new_favourites_take_the_place_of_old_ones)
{
    mxh_store_t *store = make_store();

    for (int i = 0; i < 1000; i += 10) {
        put(store, shop, i, i + 10, 4000);
        assert_int_equal(count(store, shop, i, i + 10), 10);
    }
    assert_int_equal(count(store, shop, 850, 1000), 150);
}

TEST(space_is_shared_by_account_and_then_by_site)
{
    mxh_store_t *store = make_store();

    put(store, shop, 0, 1000, 1000);
    for (int i = 1000; i < 3000; i++) {
        put(store, shop, i, i + 1, 1000);
        put(store, shop, i + 5000, i + 5001, 1000);
        put(store, blog, i, i + 1, 1000);
        put(store, neighbour, i, i + 1, 1000);
    }
    assert_in_range(count(store, neighbour, 0, 3000), 480, 495);
    assert_in_range(count(store, blog, 0, 3000), 235, 250);
}

TEST(what_has_expired_goes_first)
{
    mxh_store_t *store = make_store();

    for (int i = 0; i < 100; i++) {
        put_labelled(store, (mxh_store_label_t){key_of(neighbour, i), 1, neighbour, NOW}, 1000, 0);
    }
    put(store, shop, 0, 950, 1000);
    assert_int_equal(count(store, shop, 0, 950), 950);
}

TEST(a_new_era_frees_the_sites_entries_and_an_old_one_stores_nothing)
{
    mxh_store_t *store = make_store();

    put(store, shop, 0, 10, 1000);
    put(store, blog, 0, 10, 1000);
    assert_true(put_labelled(store, (mxh_store_label_t){key_of(shop, 10), 2, shop, LATER}, 1, NOW));
    assert_false(
        put_labelled(store, (mxh_store_label_t){key_of(shop, 11), 1, shop, LATER}, 1, NOW));
    assert_int_equal(count(store, shop, 0, 12), 1);
    assert_int_equal(count(store, blog, 0, 10), 10);
}

static _Noreturn void write_for_ever(mxh_store_t *store, apr_uint64_t random)
{
    for (int i = 0;; i = (i + 1) % 97, random += 7919) {
        put(store, shop, i, i + 1, 1 + random % LARGEST);
    }
}

TEST(a_writer_that_runs_or_is_killed_leaves_no_torn_entry)
{
    mxh_store_t *store = make_store();
    int found = 0;

    for (int round = 0; round < 100; round++) {
        apr_uint64_t random = next_random();
        pid_t writer = fork();

        if (!writer) {
            write_for_ever(store, random);
        }
        apr_sleep((apr_interval_time_t)(random % 2000));
        found += count(store, shop, 0, 97);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        found += count(store, shop, 0, 97);
    }
    assert_true(found > 0);
    put(store, shop, 100, 300, 4000);
    assert_int_equal(count(store, shop, 270, 300), 30);
}

RUN_TESTS(cmocka_unit_test(an_entry_of_any_size_comes_back_whole_until_it_expires),
          cmocka_unit_test(one_off_entries_do_not_push_out_those_in_use),
          cmocka_unit_test(new_favourites_take_the_place_of_old_ones),
          cmocka_unit_test(space_is_shared_by_account_and_then_by_site),
          cmocka_unit_test(what_has_expired_goes_first),
          cmocka_unit_test(a_new_era_frees_the_sites_entries_and_an_old_one_stores_nothing),
          cmocka_unit_test(a_writer_that_runs_or_is_killed_leaves_no_torn_entry))
