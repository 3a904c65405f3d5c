#include "../unit.h"

#include <apr_tables.h>

#include "modx/session_data.h"

#define LOGINS "modx.user.contextTokens|"
#define LOGIN LOGINS "a:1:{s:3:\"web\";i:7;}"

/* In the file, ~ stands for NUL. */
static mxh_span_t data_of(const json_t *row)
{
    char *data = apr_pstrdup(pool, text_of(row, "data"));
    mxh_span_t span = mxh_span(data);

    for (char *mark = data; (mark = strchr(mark, '~'));) {
        *mark++ = '\0';
    }
    return span;
}

static apr_uint32_t web_user(const char *data)
{
    return mxh_session_data_user(mxh_span(data), mxh_span("web"));
}

TEST(the_user_is_the_one_that_php_finds)
{
    const json_t *rows = read_vectors("sessions.jsonl");
    const char *const contexts[] = {"web", "mgr"};

    assert_true(json_array_size(rows) > 30);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        for (apr_size_t c = 0; c < MXH_COUNT(contexts); c++) {
            if (mxh_session_data_user(data_of(row), mxh_span(contexts[c]))
                != json_integer_value(json_object_get(row, contexts[c]))) {
                fail_msg("%s, %s, %s", text_of(row, "name"), text_of(row, "format"), contexts[c]);
            }
        }
    }
}

TEST(the_start_of_a_session_gives_its_user_or_nobody)
{
    const json_t *rows = read_vectors("sessions.jsonl");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        for (mxh_span_t start = data_of(row); start.size--;) {
            apr_uint32_t user = mxh_session_data_user(start, mxh_span("web"));

            assert_true(!user || user == json_integer_value(json_object_get(row, "web")));
        }
    }
}

TEST(broken_text_logs_nobody_in)
{
    const char *const broken[] = {
        "x|s:99:\"short\";" LOGIN,
        "x|s:1:\"long\";" LOGIN,
        "x|s:-1:\"\";" LOGIN,
        "x|s:18446744073709551617:\"a\";" LOGIN,
        "x|a:1:{i:0;i:0;" LOGIN,
        "x|}" LOGIN,
        "x|?:1;" LOGIN,
        "\1x|N;" LOGIN,
        LOGINS "a:1:{s:3:\"web\";i:-7;}",
        LOGINS "a:1:{s:3:\"web\";i:4294967303;}",
        LOGINS "a:1:{s:3:\"web\";s:0:\"\";}",
        LOGINS "a:0:{}s:3:\"web\";i:7;",
    };

    assert_int_equal(web_user("x|N;" LOGIN), 7);
    for (apr_size_t i = 0; i < MXH_COUNT(broken); i++) {
        assert_int_equal(web_user(broken[i]), 0);
    }
}

TEST(no_nesting_is_too_deep)
{
    const int depth = 200000;
    apr_array_header_t *parts = apr_array_make(pool, 2 * depth, sizeof(const char *));

    for (int i = 0; i < 2 * depth; i++) {
        APR_ARRAY_PUSH(parts, const char *) = i < depth ? "a:1:{i:0;" : i == depth ? "N;}" : "}";
    }
    assert_int_equal(
        web_user(apr_pstrcat(pool, "x|", apr_array_pstrcat(pool, parts, 0), LOGIN, NULL)), 7);
}

RUN_TESTS(cmocka_unit_test(the_user_is_the_one_that_php_finds),
          cmocka_unit_test(the_start_of_a_session_gives_its_user_or_nobody),
          cmocka_unit_test(broken_text_logs_nobody_in), cmocka_unit_test(no_nesting_is_too_deep))
