#include "../unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "limits/flight.h"

#define PLACES 48

static const mxh_holder_t crowded = {1, 1}, sibling = {1, 2}, neighbour = {2, 3};

static mxh_flight_t *make_flight(void)
{
    void *memory = mmap(NULL, mxh_flight_size(PLACES), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    mxh_flight_init(memory);
    return memory;
}

/* Returns how many got in. `tickets` may be NULL. */
static int fill(mxh_flight_t *flight, mxh_flight_claim_t claim, apr_uint64_t *tickets)
{
    int count = 0;

    for (apr_uint64_t ticket; mxh_flight_enter(flight, &claim, &ticket); count++) {
        if (tickets) {
            tickets[count] = ticket;
        }
    }
    return count;
}

static mxh_flight_claim_t anonymous(mxh_holder_t holder)
{
    return (mxh_flight_claim_t){.holder = holder, .server_places = PLACES};
}

TEST(whoever_holds_most_is_refused_first_and_the_verified_last)
{
    mxh_flight_t *flight = make_flight();

    assert_int_equal(fill(flight, anonymous(crowded), NULL), 42);
    assert_int_equal(fill(flight, anonymous(sibling), NULL), 2);
    assert_int_equal(fill(flight, anonymous(neighbour), NULL), 2);
    assert_int_equal(fill(flight, (mxh_flight_claim_t){crowded, true, PLACES, 0}, NULL), 2);
    assert_int_equal(mxh_flight_count(flight), PLACES);
}

TEST(a_verified_crowd_leaves_room_for_a_neighbour)
{
    mxh_flight_t *flight = make_flight();

    assert_int_equal(fill(flight, (mxh_flight_claim_t){crowded, true, PLACES, 0}, NULL), 44);
    assert_int_equal(fill(flight, anonymous(neighbour), NULL), 2);
}

TEST(two_crowds_come_to_hold_as_much)
{
    mxh_flight_t *flight = make_flight();
    apr_uint64_t tickets[PLACES];
    int first = fill(flight, anonymous(crowded), tickets);
    int second = fill(flight, anonymous(neighbour), NULL);

    for (int round = 0; round < PLACES; round++) {
        mxh_flight_leave(flight, tickets[--first]);
        first += fill(flight, anonymous(crowded), tickets + first);
        second += fill(flight, anonymous(neighbour), NULL);
    }
    assert_in_range(first, 20, 23);
    assert_in_range(second, 20, 23);
}

TEST(a_site_has_its_own_bound)
{
    mxh_flight_t *flight = make_flight();

    assert_int_equal(fill(flight, (mxh_flight_claim_t){neighbour, false, PLACES, 9}, NULL), 9);
    assert_int_equal(fill(flight, (mxh_flight_claim_t){crowded, true, PLACES, 3}, NULL), 3);
}

TEST(the_smallest_server_admits_somebody)
{
    for (int places = 1; places <= PLACES; places++) {
        assert_in_range(fill(make_flight(), (mxh_flight_claim_t){crowded, false, places, 0}, NULL),
                        (places + 1) / 2, places);
    }
}

TEST(the_places_of_a_dead_process_come_back)
{
    mxh_flight_t *flight = make_flight();
    pid_t child = fork();
    int status;

    if (!child) {
        _exit(fill(flight, anonymous(crowded), NULL));
    }
    waitpid(child, &status, 0);
    assert_int_equal(WEXITSTATUS(status), 42);
    for (int tries = 0; mxh_flight_count(flight) && tries < 1000; tries++) {
        apr_sleep(5000);
    }
    assert_int_equal(fill(flight, anonymous(crowded), NULL), 42);
}

RUN_TESTS(cmocka_unit_test(whoever_holds_most_is_refused_first_and_the_verified_last),
          cmocka_unit_test(a_verified_crowd_leaves_room_for_a_neighbour),
          cmocka_unit_test(two_crowds_come_to_hold_as_much),
          cmocka_unit_test(a_site_has_its_own_bound),
          cmocka_unit_test(the_smallest_server_admits_somebody),
          cmocka_unit_test(the_places_of_a_dead_process_come_back))
