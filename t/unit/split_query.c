/* For each line of standard input, prints what the splitter makes of that query: for every known
 * parameter "-" if it is absent, "array", or "=" and its value in hex. */
#include <stdio.h>
#include <stdlib.h>

#include <apr_escape.h>
#include <apr_general.h>

#include "base/util.h"
#include "limits/query.h"

static void print_parameter(const mxh_parameter_t *parameter, apr_pool_t *pool)
{
    mxh_span_t value = mxh_parameter_value(parameter, pool);

    if (parameter->shape == MXH_SCALAR) {
        printf("=%s ", value.size ? apr_pescape_hex(pool, value.data, value.size, 0) : "");
    }
    else {
        printf("%s ", parameter->shape == MXH_ARRAY ? "array" : "-");
    }
}

int main(void)
{
    char *line = NULL;
    size_t size = 0;

    apr_initialize();

    apr_pool_t *pool = mxh_pool_create("split_query");
    while (getline(&line, &size, stdin) > 0) {
        mxh_query_t query;

        line[strcspn(line, "\n")] = '\0';
        mxh_query_split(line, &query);
        for (mxh_parameter_id_t id = 0; id < MXH_PARAMETER_COUNT; id++) {
            print_parameter(&query.parameters[id], pool);
        }
        putchar('\n');
        apr_pool_clear(pool);
    }
    free(line);
    apr_pool_destroy(pool);
    return 0;
}
