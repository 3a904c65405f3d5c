#include "../unit.h"

#include "service/agenda.h"
#include "site/allowance.h"

#define NOW MXH_SEC(1000000)

static mxh_agenda_t *new_agenda(void)
{
    mxh_agenda_t *agenda = apr_pcalloc(pool, sizeof(*agenda));

    agenda->link.site = apr_pcalloc(pool, sizeof(mxh_site_t));
    return agenda;
}

/* The site loses its connection after each job. */
TEST(strangers_jobs_open_fewer_than_30_connections_an_hour)
{
    mxh_agenda_t *agenda = new_agenda();
    int connections = 0;

    for (apr_time_t now = NOW; now < NOW + MXH_SEC(3600); now += MXH_MSEC(50)) {
        if (mxh_agenda_expect_job(agenda, false, now)) {
            mxh_allowance_spend(agenda->link.site, now);
            connections++;
        }
    }
    assert_in_range(connections, 24, 29);
}

TEST(a_spent_allowance_stops_neither_the_owner_nor_a_connected_site)
{
    mxh_agenda_t *agenda = new_agenda();

    for (int i = 0; i < 5; i++) {
        mxh_allowance_spend(agenda->link.site, NOW);
    }
    assert_false(mxh_agenda_expect_job(agenda, false, NOW));
    assert_true(mxh_agenda_expect_job(agenda, true, NOW));
    agenda->connection.is_held = true;
    assert_true(mxh_agenda_expect_job(agenda, false, NOW));
}

TEST(only_a_strangers_job_waits_for_the_pause_after_a_visit)
{
    mxh_agenda_t *agenda = new_agenda();

    agenda->jobs_not_before = NOW + MXH_SEC(2);
    mxh_agenda_expect_job(agenda, false, NOW);
    assert_int_equal(agenda->jobs_at, NOW + MXH_SEC(2));
    mxh_agenda_expect_job(agenda, true, NOW);
    assert_int_equal(agenda->jobs_at, NOW);
}

RUN_TESTS(cmocka_unit_test(strangers_jobs_open_fewer_than_30_connections_an_hour),
          cmocka_unit_test(a_spent_allowance_stops_neither_the_owner_nor_a_connected_site),
          cmocka_unit_test(only_a_strangers_job_waits_for_the_pause_after_a_visit))
