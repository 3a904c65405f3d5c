/* What the watch tells its caller, on a SQLite site. */
#include "../unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "webhook/events/watch.h"

static const char *const schema[] = {
    "CREATE TABLE site_content (id integer PRIMARY KEY, context_key, uri, parent, published,"
    " deleted, pub_date, unpub_date)",
    "CREATE TABLE manager_log (id integer PRIMARY KEY, `action`, item)",
    "CREATE TABLE mxheadless_webhook_subscriptions (id, name, url, secret, events, active)",
    "CREATE TABLE mxheadless_webhook_deliveries (id integer PRIMARY KEY, subscription_id, url,"
    " secret, event, payload, status, attempts, created_on, next_attempt_on)",
    "INSERT INTO mxheadless_webhook_subscriptions VALUES (1, '', 'http://127.0.0.1/', '', '', 1)",
    "INSERT INTO site_content VALUES (1, 'web', 'a', 0, 0, 0, 0, 0), (2, 'web', 'b', 0, 1, 0, 0, "
    "0)",
};

static mxh_database_t database;
static mxh_settings_t settings;
static mxh_db_t *db;
static mxh_watch_t *watch;

static void run(const char *sql)
{
    assert_true(mxh_db_run(db, pool, "%s", sql) >= 0);
}

/* Each on a new connection, as the watch may keep nothing in one. */
static mxh_watch_result_t step(void)
{
    mxh_watch_result_t result;

    mxh_db_disconnect(db);
    assert_true(mxh_db_connect(db));
    if (!mxh_watch_step(watch, db, &settings, &result, pool)) {
        fail_msg("%s", mxh_db_error(db));
    }
    return result;
}

/* Steps until nothing is wanted for the next minute. */
static mxh_watch_result_t settle(void)
{
    mxh_watch_result_t result = step();

    while (result.next_at && result.next_at < mxh_clock_steady() + MXH_SEC(60)) {
        bool has_queued = result.has_queued;

        apr_sleep(MXH_MAX(result.next_at - mxh_clock_steady(), 0));
        result = step();
        result.has_queued |= has_queued;
    }
    return result;
}

static int open_site(void **state)
{
    (void)state;
    database = (mxh_database_t){.is_sqlite = true, .parameters = "/tmp/mxh-watch-XXXXXX"};
    settings = mxh_settings_defaults;
    settings.values[MXH_MANAGER_EVENTS].number = true;
    close(mkstemp(database.parameters));
    assert_null(mxh_db_load_driver(true, pool));
    db = mxh_db_create(&database, MXH_DB_IMPATIENT);
    assert_true(mxh_db_connect(db));
    run("BEGIN");
    for (apr_size_t i = 0; i < MXH_COUNT(schema); i++) {
        run(schema[i]);
    }
    run("COMMIT");
    watch = mxh_watch_create();
    assert_false(settle().has_queued);
    return 0;
}

static int close_site(void **state)
{
    (void)state;
    mxh_watch_destroy(watch);
    mxh_db_destroy(db);
    return unlink(database.parameters);
}

TEST(the_next_step_is_when_modx_would_publish)
{
    apr_int64_t due_on = mxh_clock_unix() + 1000;

    assert_int_equal(step().next_at, 0);
    run(apr_psprintf(pool, "UPDATE site_content SET pub_date = " MXH_ID ", unpub_date = " MXH_ID,
                     due_on, due_on + 1000));
    mxh_watch_result_t result = settle();
    apr_time_t moment = result.next_at - mxh_clock_steady() + apr_time_now();

    assert_true(result.has_queued);
    assert_false(result.publication_is_due);
    assert_int_equal(apr_time_sec(moment + MXH_MSEC(500)), due_on + 1);
}

TEST(a_publication_is_due_until_modx_has_carried_it_out)
{
    /* MODX does not wake for a page that is already as its date would make it. */
    run("UPDATE site_content SET pub_date = 5 * published, unpub_date = 5 * (1 - published)");
    assert_false(step().publication_is_due);
    run("UPDATE site_content SET pub_date = 0, unpub_date = 5");
    assert_true(step().publication_is_due);
    run("UPDATE site_content SET pub_date = 5, unpub_date = 0");
    assert_true(settle().publication_is_due);

    run("UPDATE site_content SET pub_date = 0, published = 1");
    mxh_watch_result_t result = settle();
    assert_true(result.has_queued);
    assert_false(result.publication_is_due);
}

TEST(a_save_in_several_statements_gives_one_event_and_its_repeat)
{
    run("UPDATE site_content SET uri = 'half' WHERE id = 1");
    run("INSERT INTO manager_log VALUES (1, 'resource_update', '1')");
    assert_false(step().has_queued);
    run("UPDATE site_content SET uri = 'whole' WHERE id = 1");
    assert_true(settle().has_queued);

    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT payload LIKE '%%uri:whole%%' FROM mxheadless_webhook_deliveries");
    assert_int_equal(rows->count, 2);
    assert_int_equal(mxh_db_number(rows->items[0][0]), 1);
}

TEST(a_table_that_another_connection_makes_fails_no_statement)
{
    mxh_db_t *other = mxh_db_create(&database, MXH_DB_IMPATIENT);

    assert_true(mxh_db_connect(other));
    assert_true(mxh_db_run(other, pool, "CREATE TABLE first (id)") >= 0);
    assert_non_null(mxh_db_select(db, pool, "SELECT id FROM site_content"));
    assert_true(mxh_db_run(other, pool, "CREATE TABLE second (id)") >= 0);
    run("UPDATE site_content SET uri = 'c'");
    mxh_db_destroy(other);
}

TEST(a_dropped_table_means_a_new_first_start)
{
    mxh_watch_result_t result;

    run("DROP TABLE mxheadless_announced");
    run("INSERT INTO manager_log VALUES (1, 'login', '1')");
    assert_false(mxh_watch_step(watch, db, &settings, &result, pool));
    assert_false(settle().has_queued);

    run("DELETE FROM site_content WHERE id = 2");
    run("INSERT INTO manager_log VALUES (2, 'empty_trash', '2')");
    assert_true(settle().has_queued);
}

#define ON_A_SITE(test) cmocka_unit_test_setup_teardown(test, open_site, close_site)

RUN_TESTS(ON_A_SITE(the_next_step_is_when_modx_would_publish),
          ON_A_SITE(a_publication_is_due_until_modx_has_carried_it_out),
          ON_A_SITE(a_save_in_several_statements_gives_one_event_and_its_repeat),
          ON_A_SITE(a_table_that_another_connection_makes_fails_no_statement),
          ON_A_SITE(a_dropped_table_means_a_new_first_start))
