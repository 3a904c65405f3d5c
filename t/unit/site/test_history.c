#include "../unit.h"

#include "base/mutex.h"
#include "site/busiest.h"

#define HOUR 3600
#define DAY MXH_HISTORY_SECONDS
#define MIDNIGHT (20000 * DAY)
#define STARTED (MIDNIGHT + 10)
#define SITES 2

static mxh_site_t *shop, *blog;
static mxh_busiest_t *busiest;

static mxh_site_t *make_site(int index)
{
    mxh_site_t *site = apr_pcalloc(pool, sizeof(*site));

    mxh_mutex_init(&site->mutex);
    site->index = index;
    site->id = next_random();
    site->account = next_random();
    return site;
}

static void start_server(void)
{
    void *history = apr_pcalloc(pool, mxh_history_size(SITES));

    mxh_history_init(history, STARTED);
    mxh_history_use(history);
    busiest = mxh_busiest_init(apr_pcalloc(pool, mxh_busiest_size()));
    shop = make_site(0);
    blog = make_site(1);
}

/* From 10.0.0.0 plus `number`. Each request comes a little after the one before. */
static void request(mxh_site_t *site, apr_uint32_t number, bool is_refused, apr_uint32_t now)
{
    static apr_time_t time;
    mxh_address_t client = {{[10] = 0xff, 0xff}};
    apr_uint32_t ipv4 = htonl(10U << 24 | number);

    memcpy(client.bytes + 12, &ipv4, sizeof(ipv4));
    time = apr_time_sec(time) == now ? time + 1 : apr_time_from_sec(now);
    mxh_busiest_count_client(busiest, site, &client, is_refused, time);
    mxh_history_count(site, is_refused ? MXH_HISTORY_REFUSED : MXH_HISTORY_ADMITTED, now);
}

static void send_many(mxh_site_t *site, apr_uint32_t number, int count, apr_uint32_t now)
{
    while (count--) {
        request(site, number, false, now);
    }
}

static mxh_ranking_t clients(const mxh_site_t *site, apr_uint32_t since, apr_uint32_t now)
{
    return mxh_busiest_rank(busiest, site, MXH_BUSIEST_CLIENTS, since, now, 10, pool);
}

static void assert_sender(const mxh_requester_t *sender, const char *name, int admitted,
                          int refused)
{
    assert_string_equal(sender->name, name);
    assert_int_equal(sender->admitted, admitted);
    assert_int_equal(sender->refused, refused);
}

TEST(the_time_before_the_start_is_unknown_and_a_quiet_hour_is_zero)
{
    mxh_period_t hours[24];

    start_server();
    send_many(shop, 1, 3, STARTED);
    request(shop, 1, true, MIDNIGHT + 2 * HOUR);
    mxh_history_read(shop, MIDNIGHT + 2 * HOUR + 5, hours, 24);

    for (int i = 0; i < 24; i++) {
        assert_int_equal(hours[i].from, MIDNIGHT + (i - 21) * HOUR);
        assert_int_equal(hours[i].is_known, i >= 21);
        assert_int_equal(hours[i].is_partial, i != 22);
        assert_int_equal(hours[i].counts[MXH_HISTORY_ADMITTED], i == 21 ? 3 : 0);
        assert_int_equal(hours[i].counts[MXH_HISTORY_REFUSED], i == 23);
    }
}

TEST(any_period_of_the_last_day_has_what_was_sent_in_it)
{
    apr_uint32_t times[3000], now = STARTED;

    start_server();
    for (int sent = 0; sent < (int)MXH_COUNT(times); sent++) {
        now += (apr_uint32_t)(next_random() % (sent % 500 ? 200 : DAY));
        request(shop, 1, false, times[sent] = now);
        request(blog, (apr_uint32_t)sent, false, now);
        if (sent % 30) {
            continue;
        }
        apr_uint32_t since = now - (apr_uint32_t)(next_random() % (DAY + HOUR));
        mxh_ranking_t ranking = clients(shop, since, now);
        int expected = 0;

        since = MXH_MAX(MXH_MAX(since, now - DAY), STARTED);
        assert_in_range(ranking.from, since - MXH_HISTORY_STEP + 1, since);
        for (int i = 0; i <= sent; i++) {
            expected += times[i] >= ranking.from;
        }
        assert_int_equal(mxh_history_since(shop, since, now).counts[MXH_HISTORY_ADMITTED],
                         expected);
        assert_int_equal(ranking.count, 1);
        assert_sender(ranking.senders, "10.0.0.1", expected, 0);
        assert_int_equal(ranking.forgotten, 0);
    }
}

TEST(a_site_inherits_nothing_from_the_one_that_had_its_place)
{
    start_server();
    send_many(shop, 1, 5, STARTED);

    mxh_site_t *heir = make_site(shop->index);
    assert_int_equal(clients(heir, 0, STARTED).count, 0);
    request(heir, 2, false, STARTED);
    assert_int_equal(mxh_history_since(heir, 0, STARTED).counts[MXH_HISTORY_ADMITTED], 1);
}

TEST(a_key_is_one_sender_from_whatever_addresses)
{
    const mxh_identity_t key = {.digest = 7, .bucket = "api_key:7"};

    start_server();
    for (apr_uint32_t i = 0; i < 30; i++) {
        request(shop, i, i >= 20, STARTED + i * 60);
        mxh_busiest_count_key(busiest, shop, &key, i >= 20, apr_time_from_sec(STARTED + i * 60));
    }
    mxh_ranking_t keys =
        mxh_busiest_rank(busiest, shop, MXH_BUSIEST_KEYS, 0, STARTED + HOUR, 9, pool);
    assert_int_equal(keys.count, 1);
    assert_sender(keys.senders, "api_key:7", 20, 10);
    assert_int_equal(clients(shop, 0, STARTED + HOUR).count, 10);
}

TEST(a_crowd_hides_nobody_who_is_heavy_before_or_during_it)
{
    for (int each = 1; each <= 2; each++) {
        start_server();
        send_many(shop, 1, 300, STARTED);
        for (apr_uint32_t i = 0; i < 150000; i++) {
            send_many(shop, 100 + i, each, STARTED + 1);
            if (i % 1500 == 0) {
                request(shop, 2, true, STARTED + 1);
            }
        }
        mxh_ranking_t ranking = clients(shop, 0, STARTED + 2);

        assert_sender(&ranking.senders[0], "10.0.0.1", 300, 0);
        assert_sender(&ranking.senders[1], "10.0.0.2", 0, 100);
        assert_in_range(ranking.forgotten, 1, 150000 * each);
    }
}

TEST(a_neighbours_crowd_leaves_a_quiet_site_exact)
{
    start_server();
    for (apr_uint32_t i = 0; i < 200; i++) {
        request(blog, i, false, STARTED);
    }
    for (apr_uint32_t i = 0; i < 150000; i++) {
        send_many(shop, i, 2, STARTED + 1);
    }
    assert_int_not_equal(clients(shop, 0, STARTED + 2).forgotten, 0);
    assert_int_equal(clients(blog, 0, STARTED + 2).forgotten, 0);
}

static void *send_at_once(void *unused)
{
    const mxh_address_t client = {{0x20, 0x01, 0x0d, 0xb8}};

    for (apr_uint32_t i = 0; i < 50000; i++) {
        apr_uint32_t now = STARTED + i;

        mxh_busiest_count_client(busiest, shop, &client, i % 2, apr_time_from_sec(now));
        mxh_history_count(shop, MXH_HISTORY_ADMITTED, now);
    }
    return unused;
}

TEST(threads_lose_no_request_between_them)
{
    pthread_t threads[4];

    start_server();
    for (apr_size_t i = 0; i < MXH_COUNT(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, send_at_once, NULL), 0);
    }
    for (apr_size_t i = 0; i < MXH_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    assert_sender(clients(shop, 0, MIDNIGHT + DAY).senders, "2001:db8::", 100000, 100000);
    assert_int_equal(mxh_history_since(shop, 0, MIDNIGHT + DAY).counts[MXH_HISTORY_ADMITTED],
                     200000);
}

RUN_TESTS(cmocka_unit_test(the_time_before_the_start_is_unknown_and_a_quiet_hour_is_zero),
          cmocka_unit_test(any_period_of_the_last_day_has_what_was_sent_in_it),
          cmocka_unit_test(a_site_inherits_nothing_from_the_one_that_had_its_place),
          cmocka_unit_test(a_key_is_one_sender_from_whatever_addresses),
          cmocka_unit_test(a_crowd_hides_nobody_who_is_heavy_before_or_during_it),
          cmocka_unit_test(a_neighbours_crowd_leaves_a_quiet_site_exact),
          cmocka_unit_test(threads_lose_no_request_between_them))
