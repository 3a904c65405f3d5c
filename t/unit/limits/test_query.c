#include "../unit.h"

#include "limits/rules.h"
#include "modx/system_settings.h"
#include "settings/layers.h"

static mxh_settings_t resolve(json_t *system_settings)
{
    mxh_settings_t modx = {0}, settings;

    for (void *i = json_object_iter(system_settings); i;
         i = json_object_iter_next(system_settings, i)) {
        mxh_setting_id_t id = mxh_modx_find(json_object_iter_key(i));

        if (id < MXH_SETTING_COUNT) {
            mxh_modx_parse(&modx, id, json_string_value(json_object_iter_value(i)), pool);
        }
    }
    mxh_layers_resolve(&(mxh_layers_t){0}, &modx, &settings, pool);
    return settings;
}

static void check_vector(const json_t *row)
{
    mxh_settings_t settings = resolve(json_object_get(row, "settings"));
    const char *query = text_of(row, "query");
    mxh_fault_t fault;
    bool passes = mxh_rules_check(&settings, &query, text_of(row, "x_context"), &fault, pool);

    /* PHP alone knows filters, and the context of a request that names none. */
    if (json_object_get(row, "out_of_scope") || (!*query && !text_of(row, "x_context"))) {
        assert_true(passes || *query);
        return;
    }
    if (passes != (json_integer_value(json_object_get(row, "status")) == 200)) {
        fail_msg("%s", query);
    }
    if (!passes) {
        json_t *body = json_loads(mxh_problem_body(MXH_INVALID_QUERY, &fault, "/", pool), 0, NULL);

        assert_string_equal(text_of(body, "detail"), text_of(row, "detail"));
        assert_true(json_equal(json_object_get(body, "errors"), json_object_get(row, "errors")));
        json_decref(body);
    }
}

TEST(queries_get_phps_answer)
{
    const char *const files[] = {"query.jsonl", "query-settings.jsonl"};

    for (apr_size_t f = 0; f < MXH_COUNT(files); f++) {
        const json_t *rows = read_vectors(files[f]);

        for (size_t i = 0; i < json_array_size(rows); i++) {
            check_vector(json_array_get(rows, i));
        }
    }
}

TEST(only_the_value_that_counts_is_rewritten)
{
    const char *const cases[][2] = {
        {"limit=101", "limit=100"},
        {"offset=100001&a=%zz&&%6cimit=+500+&b", "offset=100000&a=%zz&&%6cimit=100&b"},
        {"limit=500&limit=99999999999999999999&offset=5", "limit=500&limit=100&offset=5"},
        {"limit=500&limit=0100&page=1001", "limit=500&limit=0100&page=1001"},
        {"page=1002&limit=500", "page=&limit=100&offset=100000"},
    };
    mxh_settings_t settings = resolve(NULL);
    mxh_fault_t fault;

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        const char *query = cases[i][0];

        assert_true(mxh_rules_check(&settings, &query, NULL, &fault, pool));
        assert_string_equal(query, cases[i][1]);
    }
}

TEST(a_limit_that_nobody_gave_is_left_to_php)
{
    const char *typed = "limit=500&include=a.b.c&context=shop", *query = typed;
    mxh_fault_t fault;

    assert_true(mxh_rules_check(&mxh_settings_defaults, &query, NULL, &fault, pool));
    assert_ptr_equal(query, typed);
}

TEST(the_shortest_list_over_the_limit_is_refused)
{
    mxh_settings_t settings = resolve(NULL);
    const char *two = "fields=a,b", *three = "fields=a,b,c";
    mxh_fault_t fault;

    settings.values[MXH_MAX_FIELDS].number = 2;
    assert_true(mxh_rules_check(&settings, &two, NULL, &fault, pool));
    assert_false(mxh_rules_check(&settings, &three, NULL, &fault, pool));
}

RUN_TESTS(cmocka_unit_test(queries_get_phps_answer),
          cmocka_unit_test(only_the_value_that_counts_is_rewritten),
          cmocka_unit_test(a_limit_that_nobody_gave_is_left_to_php),
          cmocka_unit_test(the_shortest_list_over_the_limit_is_refused))
