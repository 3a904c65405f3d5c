#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include <apr_general.h>

#include "base/digest.h"

apr_pool_t *pool;

apr_uint64_t next_random(void)
{
    static apr_uint64_t state = 20270102;

    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

int unit_begin(void **state)
{
    (void)state;
    apr_initialize();
    apr_pool_create(&pool, NULL);
    for (apr_size_t i = 0; i < sizeof(mxh_digest_key); i++) {
        ((unsigned char *)&mxh_digest_key)[i] = (unsigned char)(next_random() >> 32);
    }
    mxh_settings_init(pool);
    return 0;
}

int unit_end(void **state)
{
    (void)state;
    /* Not apr_terminate: a helper thread that is just starting still makes a pool. */
    apr_pool_destroy(pool);
    return 0;
}

static apr_status_t release_json(void *json)
{
    json_decref(json);
    return APR_SUCCESS;
}

json_t *read_vectors(const char *name)
{
    FILE *file = fopen(apr_pstrcat(pool, DATA_DIRECTORY "/", name, NULL), "r");
    json_t *rows = json_array();
    char *line = NULL;
    size_t size = 0;

    assert_non_null(file);
    while (getline(&line, &size, file) > 0) {
        assert_int_equal(json_array_append_new(rows, json_loads(line, JSON_ALLOW_NUL, NULL)), 0);
    }
    free(line);
    fclose(file);
    assert_true(json_array_size(rows) > 0);
    apr_pool_cleanup_register(pool, rows, release_json, apr_pool_cleanup_null);
    return rows;
}

const char *text_of(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key));
}

mxh_span_t span_of(const json_t *row, const char *key)
{
    return (mxh_span_t){text_of(row, key), json_string_length(json_object_get(row, key))};
}

void assert_span_equal(mxh_span_t actual, const char *expected)
{
    assert_string_equal(apr_pstrmemdup(pool, actual.data, actual.size), expected);
}

mxh_settings_t *settings_from(const char *lines)
{
    mxh_settings_t *settings = apr_pcalloc(pool, sizeof(*settings));
    char *rest, *value;

    for (char *line = apr_strtok(apr_pstrdup(pool, lines), "\n", &rest); line;
         line = apr_strtok(NULL, "\n", &rest)) {
        mxh_setting_id_t id = mxh_setting_find(apr_strtok(line, " ", &value));

        assert_int_not_equal(id, MXH_SETTING_COUNT);
        assert_null(mxh_settings_parse(settings, id, value, pool));
    }
    return settings;
}
