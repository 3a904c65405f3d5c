#include "fuzz.h"

#include <stdint.h>

#include <apr_general.h>

#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static apr_pool_t *pool;
    mxh_span_t rest = {(const char *)data, size};
    char *lines[FUZZ_LINES];

    if (!pool) {
        apr_initialize();
        apr_pool_create(&pool, NULL);
        mxh_settings_init(apr_pool_parent_get(pool));
    }
    for (int i = 0; i < FUZZ_LINES; i++) {
        const char *end = i + 1 < FUZZ_LINES ? memchr(rest.data, '\n', rest.size) : NULL;
        apr_size_t length = end ? (apr_size_t)(end - rest.data) : rest.size;

        lines[i] = strndup(rest.data, length);
        rest = mxh_span_after(rest, length + (end != NULL));
    }
    fuzz_one(lines, pool);
    for (int i = 0; i < FUZZ_LINES; i++) {
        free(lines[i]);
    }
    apr_pool_clear(pool);
    return 0;
}
