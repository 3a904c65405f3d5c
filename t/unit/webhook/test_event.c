#include "../unit.h"

#include "webhook/events/event.h"
#include "webhook/http/signature.h"
#include "webhook/store/subscriptions.h"

#define CREATED_ON 1791191662

/* As PHP casts it; NULL for none. */
static const char *as_text(const json_t *value)
{
    return json_is_integer(value) ? apr_ltoa(pool, (long)json_integer_value(value))
                                  : json_string_value(value);
}

TEST(payloads_are_phps_bytes)
{
    const json_t *rows = read_vectors("events.jsonl");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *fields = json_object_get(row, "fields");
        const json_t *expected = json_object_get(row, "event");
        const char *parent = as_text(json_object_get(fields, "parent"));
        mxh_event_t event = {.object = text_of(row, "object"),
                             .action = text_of(row, "action"),
                             .id = text_of(json_object_get(expected, "data"), "id"),
                             .context = text_of(fields, "context_key"),
                             .uri = text_of(fields, "uri"),
                             .parent = parent ? apr_atoi64(parent) : 0};

        assert_string_equal(
            mxh_event_payload(&event, text_of(expected, "id"), apr_time_from_sec(CREATED_ON), pool),
            text_of(row, "payload"));
    }
}

TEST(only_real_escapes_are_lowered)
{
    mxh_event_t event = {"a", "b", "1", .uri = "\\uABCD\xc3\xbf"};

    assert_non_null(strstr(mxh_event_payload(&event, "", 0, pool), "\"uri\":\"\\\\uABCD\\u00ff\""));
    event.uri = "\xff";
    assert_null(mxh_event_payload(&event, "", 0, pool));
}

TEST(subscriptions_match_by_phps_rule)
{
    const char *const matching[] = {NULL,    "",        "[]",          "broken",
                                    "\"x\"", "[\"*\"]", "[1,\"a.b\"]", "{\"k\":\"a.b\"}"};
    const char *const others[] = {"[\"a.*\"]", "[\"A.B\"]", "[\"a.b \"]", "[1]"};

    for (apr_size_t i = 0; i < MXH_COUNT(matching); i++) {
        assert_true(mxh_subscription_matches(mxh_subscription_events(matching[i], pool), "a.b"));
    }
    for (apr_size_t i = 0; i < MXH_COUNT(others); i++) {
        assert_false(mxh_subscription_matches(mxh_subscription_events(others[i], pool), "a.b"));
    }
}

TEST(signatures_are_phps_and_expire)
{
    const json_t *rows = read_vectors("signature.jsonl");
    char header[MXH_SIGNATURE_SIZE];

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mxh_span_t secret = span_of(row, "secret"), body = span_of(row, "body");
        apr_int64_t time = json_integer_value(json_object_get(row, "t"));

        mxh_signature_make(secret, time, body, header);
        assert_string_equal(header, text_of(row, "header"));
        assert_true(mxh_signature_check(secret, header, body, time + 300));
        assert_false(mxh_signature_check(secret, header, body, time + 301));
        assert_false(mxh_signature_check(secret, header, body, time - 301));
        assert_false(mxh_signature_check(mxh_span("other"), header, body, time));
        assert_false(mxh_signature_check(secret, header, mxh_span("other"), time));
    }
}

RUN_TESTS(cmocka_unit_test(payloads_are_phps_bytes),
          cmocka_unit_test(only_real_escapes_are_lowered),
          cmocka_unit_test(subscriptions_match_by_phps_rule),
          cmocka_unit_test(signatures_are_phps_and_expire))
