#include "../unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache/fetches.h"

#define CAPACITY 16
#define KEY 7

static const mxh_holder_t holder = {1, 1};

static mxh_table_t *make_fetches(void)
{
    return mxh_table_init(mmap(NULL, mxh_table_size(CAPACITY, MXH_FETCHES_VALUE_SIZE),
                               PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                          CAPACITY, MXH_FETCHES_VALUE_SIZE);
}

TEST(one_fetches_until_it_has_ended)
{
    mxh_table_t *fetches = make_fetches();

    assert_int_equal(mxh_fetches_begin(fetches, KEY, holder), MXH_FETCH_BEGUN);
    assert_int_equal(mxh_fetches_begin(fetches, KEY, holder), MXH_FETCH_UNDER_WAY);
    assert_int_equal(mxh_fetches_begin(fetches, KEY + 1, holder), MXH_FETCH_BEGUN);
    mxh_fetches_end(fetches, KEY);
    assert_false(mxh_fetches_has(fetches, KEY));
    assert_true(mxh_fetches_has(fetches, KEY + 1));
}

TEST(the_fetch_of_a_dead_process_is_taken_over)
{
    mxh_table_t *fetches = make_fetches();
    pid_t child = fork();

    if (!child) {
        _exit((int)mxh_fetches_begin(fetches, KEY, holder));
    }
    waitpid(child, NULL, 0);
    assert_true(mxh_fetches_has(fetches, KEY));
    assert_int_equal(mxh_fetches_begin(fetches, KEY, holder), MXH_FETCH_BEGUN);
}

RUN_TESTS(cmocka_unit_test(one_fetches_until_it_has_ended),
          cmocka_unit_test(the_fetch_of_a_dead_process_is_taken_over))
