/* What the unit tests share. */
#ifndef MXH_UNIT_H
#define MXH_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <apr_strings.h>
#include <cmocka.h>
#include <jansson.h>

#include "base/util.h"
#include "settings/values.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, unit_begin, unit_end);                                \
    }

/* Lasts for all tests of a program. */
extern apr_pool_t *pool;

int unit_begin(void **state);
int unit_end(void **state);

/* The rows of a .jsonl file in t/data, as an array that `pool` owns. */
json_t *read_vectors(const char *name);

/* A member's text, or NULL. */
const char *text_of(const json_t *row, const char *key);
mxh_span_t span_of(const json_t *row, const char *key);

void assert_span_equal(mxh_span_t actual, const char *expected);

/* The same numbers in every run. */
apr_uint64_t next_random(void);

/* Settings from lines of "Directive value". */
mxh_settings_t *settings_from(const char *lines);

#endif
