#include "cli/listing.h"

#include <stdlib.h>
#include <wchar.h>

#include <apr_cstr.h>

#include "cli/output.h"
#include "webhook/store/subscriptions.h"

#define COLUMN_GAP 2

const char *mxh_listing_names(const mxh_listing_t *listing, apr_pool_t *pool)
{
    const char *names = listing->columns[0].name;

    for (int i = 1; i < listing->column_count; i++) {
        names = apr_pstrcat(pool, names, ", ", listing->columns[i].name, NULL);
    }
    return names;
}

static const apr_array_header_t *event_names(mxh_span_t value, apr_pool_t *pool)
{
    const apr_array_header_t *names = mxh_subscription_events(value.data, pool);

    return names ? names : apr_cstr_split("*", ",", false, pool);
}

static json_t *json_text(const char *text, apr_pool_t *pool)
{
    json_t *valid = json_string(text);

    return valid ? valid : json_string(mxh_output_clean(mxh_span(text), pool));
}

static json_t *json_value(mxh_column_type_t type, mxh_span_t value, apr_pool_t *pool)
{
    if (type == MXH_COLUMN_EVENTS) {
        const apr_array_header_t *names = event_names(value, pool);
        json_t *list = json_array();

        for (int i = 0; i < names->nelts; i++) {
            json_array_append_new(list, json_text(APR_ARRAY_IDX(names, i, const char *), pool));
        }
        return list;
    }
    if (!value.data) {
        return json_null();
    }
    if (type == MXH_COLUMN_VERBATIM) {
        json_t *valid = json_stringn(value.data, value.size);

        return valid ? valid : json_string(mxh_output_clean(value, pool));
    }
    if (type == MXH_COLUMN_TEXT) {
        return json_text(mxh_output_mask(value.data, pool), pool);
    }
    return type == MXH_COLUMN_FLAG ? json_boolean(mxh_db_number(value))
                                   : json_integer(mxh_db_number(value));
}

static void print_json(const mxh_listing_t *listing, const mxh_span_t *row, apr_pool_t *pool)
{
    json_t *object = json_object();

    for (int i = 0; i < listing->column_count; i++) {
        json_object_set_new(object, listing->columns[i].name,
                            json_value(listing->columns[i].type, row[i], pool));
    }
    /* JSON itself would let C1 controls and reordering marks through to a terminal. */
    char *text = json_dumps(object, JSON_ENSURE_ASCII);
    if (!text) {
        abort();
    }
    fputs(text, stdout);
    free(text);
    json_decref(object);
}

const char *mxh_listing_time(apr_int64_t seconds, apr_pool_t *pool)
{
    apr_time_exp_t t;

    apr_time_exp_gmt(&t, apr_time_from_sec(seconds));
    return apr_psprintf(pool, "%04d-%02d-%02d %02d:%02d:%02d", t.tm_year + 1900, t.tm_mon + 1,
                        t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec);
}

static const char *format_cell(mxh_column_type_t type, mxh_span_t value, apr_pool_t *pool)
{
    switch (type) {
    case MXH_COLUMN_EVENTS:
        return mxh_output_clean(mxh_span(apr_array_pstrcat(pool, event_names(value, pool), ',')),
                                pool);
    case MXH_COLUMN_VERBATIM:
        return mxh_output_clean(value, pool);
    case MXH_COLUMN_FLAG:
        return mxh_db_number(value) ? "yes" : "no";
    case MXH_COLUMN_TIME:
        return mxh_db_number(value) ? mxh_listing_time(mxh_db_number(value), pool) : "-";
    default:
        return value.size ? mxh_output_clean(mxh_span(mxh_output_mask(value.data, pool)), pool)
                          : "-";
    }
}

/* A terminal's columns. A character that the C library does not know counts as one. */
static int measure(const char *text)
{
    int width = 0;

    for (; *text; text++) {
        wchar_t character;

        if ((unsigned char)*text < 0x80) {
            width++;
        }
        else if ((unsigned char)*text >= 0xC0) {
            int columns = mbtowc(&character, text, strnlen(text, 4)) > 0 ? wcwidth(character) : 1;

            width += columns < 0 ? 1 : columns;
        }
    }
    return width;
}

/* The cells of a row, or the headings for NULL. A later batch can only widen a column. */
static const char **make_line(mxh_listing_t *listing, const mxh_span_t *row, apr_pool_t *pool)
{
    const char **cells = apr_pcalloc(pool, sizeof(*cells) * MXH_MAX_COLUMNS);

    for (int i = 0; i < listing->column_count; i++) {
        const mxh_column_t *column = &listing->columns[i];

        if (column->heading) {
            cells[i] = row ? format_cell(column->type, row[i], pool) : column->heading;

            int width = measure(cells[i]);
            listing->widths[i] = MXH_MAX(listing->widths[i], width);
        }
    }
    return cells;
}

static void print_line(const mxh_listing_t *listing, const char *const *cells)
{
    int padding = 0;

    for (int i = 0; i < listing->column_count; i++) {
        if (cells[i]) {
            printf("%*s%s", padding, "", cells[i]);
            padding = listing->widths[i] - measure(cells[i]) + COLUMN_GAP;
        }
    }
    putchar('\n');
}

static void print_table(mxh_listing_t *listing, const mxh_rows_t *rows, apr_pool_t *pool)
{
    apr_array_header_t *lines = apr_array_make(pool, rows->count + 1, sizeof(const char **));

    if (!listing->printed && rows->count) {
        APR_ARRAY_PUSH(lines, const char **) = make_line(listing, NULL, pool);
    }
    for (int i = 0; i < rows->count; i++) {
        APR_ARRAY_PUSH(lines, const char **) = make_line(listing, rows->items[i], pool);
    }
    for (int i = 0; i < lines->nelts; i++) {
        print_line(listing, APR_ARRAY_IDX(lines, i, const char **));
    }
    listing->printed += rows->count;
}

void mxh_listing_print(mxh_listing_t *listing, const mxh_rows_t *rows, apr_pool_t *pool)
{
    if (!listing->is_json) {
        print_table(listing, rows, pool);
        return;
    }
    for (int i = 0; i < rows->count; i++) {
        printf("%s\n  ", listing->printed++ ? "," : "[");
        print_json(listing, rows->items[i], pool);
    }
}

void mxh_listing_print_one(const mxh_listing_t *listing, const mxh_span_t *row, apr_pool_t *pool)
{
    if (listing->is_json) {
        print_json(listing, row, pool);
        putchar('\n');
        return;
    }
    for (int i = 0; i < listing->column_count; i++) {
        printf("%s: %s\n", listing->columns[i].name,
               format_cell(listing->columns[i].type, row[i], pool));
    }
}

static mxh_span_t cell_of(const json_t *value, apr_pool_t *pool)
{
    if (json_is_integer(value)) {
        return mxh_span(apr_psprintf(pool, MXH_ID, (apr_int64_t)json_integer_value(value)));
    }
    return (mxh_span_t){json_string_value(value), json_string_length(value)};
}

void mxh_listing_print_objects(mxh_listing_t *listing, const json_t *objects, apr_pool_t *pool)
{
    apr_size_t count = json_array_size(objects);
    mxh_rows_t rows = {(int)count, apr_palloc(pool, count * sizeof(void *))};

    for (apr_size_t row = 0; row < count; row++) {
        rows.items[row] = apr_palloc(pool, MXH_MAX_COLUMNS * sizeof(mxh_span_t));
        for (int i = 0; i < listing->column_count; i++) {
            rows.items[row][i] = cell_of(
                json_object_get(json_array_get(objects, row), listing->columns[i].name), pool);
        }
    }
    print_table(listing, &rows, pool);
}

void mxh_listing_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENSURE_ASCII | JSON_INDENT(2));
    putchar('\n');
}

void mxh_listing_end(const mxh_listing_t *listing, const char *if_empty)
{
    if (listing->is_json) {
        puts(listing->printed ? "\n]" : "[]");
    }
    else if (!listing->printed) {
        puts(if_empty);
    }
}
