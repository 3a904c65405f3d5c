#include "../unit.h"

#include "modx/credential.h"

static void assert_found(const json_t *row, mxh_credential_kind_t kind, const json_t *expected)
{
    mxh_credential_t found = {0};

    assert_int_equal(
        mxh_credential_find(kind, text_of(row, "x_api_key"), text_of(row, "authorization"), &found),
        json_is_array(expected));
    if (json_is_array(expected)) {
        assert_span_equal(found.id, json_string_value(json_array_get(expected, 0)));
        assert_span_equal(found.secret, json_string_value(json_array_get(expected, 1)));
    }
}

TEST(credentials_are_found_where_php_finds_them)
{
    const json_t *rows = read_vectors("credentials.jsonl");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        assert_found(row, MXH_OAUTH_TOKEN, json_object_get(row, "oauth"));
        assert_found(row, MXH_API_KEY, json_object_get(row, "api_key"));
    }
}

TEST(ids_compare_as_the_collation_does)
{
    const char *const impossible[] = {"",     "  ",    "é",
                                      "a\tb", "a\x7f", "123456789012345678901234567890123"};
    mxh_row_name_t typed, stored;

    assert_true(mxh_row_name_make(MXH_API_KEY, mxh_span("@AZ[09  "), &typed));
    assert_true(mxh_row_name_make(MXH_API_KEY, mxh_span("@az[09"), &stored));
    assert_string_equal(typed.id, "@az[09");
    assert_memory_equal(&typed, &stored, sizeof(typed));
    assert_true(mxh_row_name_make(MXH_OAUTH_TOKEN, mxh_span("@az[09"), &stored));
    assert_memory_not_equal(&typed, &stored, sizeof(typed));
    for (apr_size_t i = 0; i < MXH_COUNT(impossible); i++) {
        assert_false(mxh_row_name_make(MXH_API_KEY, mxh_span(impossible[i]), &typed));
    }
}

RUN_TESTS(cmocka_unit_test(credentials_are_found_where_php_finds_them),
          cmocka_unit_test(ids_compare_as_the_collation_does))
