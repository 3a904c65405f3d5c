#include "limits/rules.h"

#include <math.h>
#include <stdlib.h>

#include <apr_lib.h>
#include <apr_strings.h>

#include "base/util.h"
#include "limits/query.h"

#define ERROR(name, message) "\"" name "\":[\"" message "\"]"
#define NOT_DIGITS "Must be a non-negative integer"
#define NOT_BOTH "Use either page or offset, not both"
#define NUMBER "%" APR_INT64_T_FMT

#define SAFE_DIGITS 18
#define DEFAULT_LIMIT 20

/* What read_number gives besides a number. */
enum {
    ABSENT = -1,
    MALFORMED = -2
};

typedef struct {
    apr_int64_t items;
    apr_int64_t depth; /* of the deepest */
} list_size_t;

static apr_int64_t read_digits(mxh_span_t digits, apr_pool_t *pool)
{
    apr_int64_t number = 0;
    int significant = 0;

    for (apr_size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9') {
            return MALFORMED;
        }
        significant += number || digits.data[i] != '0';
        number = significant <= SAFE_DIGITS ? number * 10 + (digits.data[i] - '0') : APR_INT64_MAX;
    }
    /* PHP casts a huge number through a double, and infinity becomes 0. */
    if (significant > SAFE_DIGITS
        && isinf(strtod(apr_pstrmemdup(pool, digits.data, digits.size), NULL))) {
        return 0;
    }
    return digits.size ? number : MALFORMED;
}

static inline apr_int64_t read_number(const mxh_parameter_t *parameter, apr_pool_t *pool)
{
    if (parameter->shape != MXH_SCALAR) {
        return parameter->shape == MXH_ABSENT ? ABSENT : MALFORMED;
    }
    return parameter->raw.size
               ? read_digits(mxh_span_trim(mxh_parameter_value(parameter, pool)), pool)
               : ABSENT;
}

static list_size_t measure_list(const mxh_parameter_t *parameter, apr_pool_t *pool)
{
    list_size_t size = {0, 0};
    apr_int64_t depth = 0; /* of the current item; 0 while it is blank */

    if (parameter->shape == MXH_ABSENT) {
        return size;
    }
    mxh_span_t list = mxh_parameter_value(parameter, pool);
    for (const char *c = list.data; c < list.data + list.size; c++) {
        if (*c == ',') {
            depth = 0;
        }
        else if (*c == '.' || (!depth && !mxh_is_blank(*c))) {
            size.items += !depth;
            depth += !depth + (*c == '.');
            size.depth = MXH_MAX(size.depth, depth);
        }
    }
    return size;
}

static bool refuse(mxh_fault_t *fault, const char *detail, const char *errors)
{
    *fault = (mxh_fault_t){detail, errors};
    return false;
}

static bool check_pagination(apr_int64_t limit, apr_int64_t offset, apr_int64_t page,
                             mxh_fault_t *fault)
{
    if (limit == MALFORMED) {
        return refuse(fault, "Invalid limit", ERROR("limit", NOT_DIGITS));
    }
    if (limit == 0) {
        return refuse(fault, "Invalid limit", ERROR("limit", "Limit must be at least 1"));
    }
    if (page != ABSENT && offset != ABSENT) {
        return refuse(fault, "Conflicting pagination parameters",
                      ERROR("page", NOT_BOTH) "," ERROR("offset", NOT_BOTH));
    }
    if (offset == MALFORMED) {
        return refuse(fault, "Invalid offset", ERROR("offset", NOT_DIGITS));
    }
    if (page == MALFORMED) {
        return refuse(fault, "Invalid page", ERROR("page", NOT_DIGITS));
    }
    return page != 0 || refuse(fault, "Invalid page", ERROR("page", "Page must be at least 1"));
}

static bool exceeds(const mxh_settings_t *settings, mxh_setting_id_t id, apr_int64_t number)
{
    return number > mxh_number(settings, id) && mxh_settings_has(settings, id);
}

static bool check_lists(const mxh_settings_t *settings, const mxh_query_t *query,
                        mxh_fault_t *fault, apr_pool_t *pool)
{
    const mxh_parameter_t *fields = &query->parameters[MXH_PARAMETER_FIELDS];
    list_size_t includes = measure_list(&query->parameters[MXH_PARAMETER_INCLUDE], pool);

    if (exceeds(settings, MXH_MAX_FIELDS, measure_list(fields, pool).items)) {
        return refuse(fault, "Too many fields requested",
                      apr_psprintf(pool, ERROR("fields", "Maximum " NUMBER " fields allowed"),
                                   mxh_number(settings, MXH_MAX_FIELDS)));
    }
    if (exceeds(settings, MXH_MAX_INCLUDE_RELATIONS, includes.items)) {
        return refuse(fault, "Too many includes requested",
                      apr_psprintf(pool, ERROR("include", "Maximum " NUMBER " relations allowed"),
                                   mxh_number(settings, MXH_MAX_INCLUDE_RELATIONS)));
    }
    if (exceeds(settings, MXH_MAX_INCLUDE_DEPTH, includes.depth)) {
        return refuse(fault, "Include depth exceeded",
                      apr_psprintf(pool, ERROR("include", "Maximum depth is " NUMBER),
                                   mxh_number(settings, MXH_MAX_INCLUDE_DEPTH)));
    }
    return true;
}

static bool check_context(const mxh_settings_t *settings, const mxh_parameter_t *parameter,
                          const char *x_context, mxh_fault_t *fault, apr_pool_t *pool)
{
    bool by_header = x_context && *x_context;

    return (!by_header && parameter->shape == MXH_ABSENT)
           || !mxh_settings_has(settings, MXH_ALLOWED_CONTEXTS)
           || mxh_list_has(mxh_text(settings, MXH_ALLOWED_CONTEXTS),
                           by_header ? mxh_span(x_context) : mxh_parameter_value(parameter, pool))
           || refuse(fault, "Invalid context", ERROR("context", "Context not allowed"));
}

/* Returns the new text, in which `query` then lies. */
static const char *replace_value(const char *text, mxh_query_t *query, mxh_parameter_id_t id,
                                 apr_int64_t number, apr_pool_t *pool)
{
    mxh_span_t old = query->parameters[id].raw;
    const char *replaced = apr_psprintf(pool, "%.*s" NUMBER "%s", (int)(old.data - text), text,
                                        number, old.data + old.size);

    mxh_query_split(replaced, query);
    return replaced;
}

static bool starts_past_last_offset(const mxh_settings_t *settings, apr_int64_t page,
                                    apr_int64_t limit)
{
    apr_int64_t size =
        MXH_MIN(limit == ABSENT ? DEFAULT_LIMIT : limit, mxh_number(settings, MXH_MAX_LIMIT));

    return page > 1 && mxh_settings_has(settings, MXH_MAX_OFFSET)
           && page - 1 > mxh_number(settings, MXH_MAX_OFFSET) / size;
}

/* No page need start at that offset. To PHP an empty value is none. The pair stays and the new one
 * goes last, so that no duplicate comes to light and none moves across max_input_vars. */
static const char *replace_page(const char *text, const mxh_query_t *query, apr_int64_t offset,
                                apr_pool_t *pool)
{
    mxh_span_t page = query->parameters[MXH_PARAMETER_PAGE].raw;

    return apr_psprintf(pool, "%.*s%s&offset=" NUMBER, (int)(page.data - text), text,
                        page.data + page.size, offset);
}

bool mxh_rules_check(const mxh_settings_t *settings, const char **query, const char *x_context,
                     mxh_fault_t *fault, apr_pool_t *pool)
{
    mxh_query_t split;

    mxh_query_split(*query, &split);

    apr_int64_t limit = read_number(&split.parameters[MXH_PARAMETER_LIMIT], pool);
    apr_int64_t offset = read_number(&split.parameters[MXH_PARAMETER_OFFSET], pool);
    apr_int64_t page = read_number(&split.parameters[MXH_PARAMETER_PAGE], pool);

    if (!check_pagination(limit, offset, page, fault) || !check_lists(settings, &split, fault, pool)
        || !check_context(settings, &split.parameters[MXH_PARAMETER_CONTEXT], x_context, fault,
                          pool)) {
        return false;
    }
    if (exceeds(settings, MXH_MAX_LIMIT, limit)) {
        *query = replace_value(*query, &split, MXH_PARAMETER_LIMIT,
                               mxh_number(settings, MXH_MAX_LIMIT), pool);
    }
    if (exceeds(settings, MXH_MAX_OFFSET, offset)) {
        *query = replace_value(*query, &split, MXH_PARAMETER_OFFSET,
                               mxh_number(settings, MXH_MAX_OFFSET), pool);
    }
    if (starts_past_last_offset(settings, page, limit)) {
        *query = replace_page(*query, &split, mxh_number(settings, MXH_MAX_OFFSET), pool);
    }
    return true;
}
