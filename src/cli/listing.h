/* Prints rows as a table or as a JSON array, a batch at a time, so that memory stays flat. */
#ifndef MXH_LISTING_H
#define MXH_LISTING_H

#include <jansson.h>

#include "cli/cli.h"

#define MXH_MAX_COLUMNS 12

typedef enum {
    MXH_COLUMN_NUMBER,
    MXH_COLUMN_FLAG,
    MXH_COLUMN_TIME,
    MXH_COLUMN_TEXT, /* with the secrets of its URLs hidden */
    MXH_COLUMN_VERBATIM,
    MXH_COLUMN_EVENTS
} mxh_column_type_t;

typedef struct {
    const char *name;    /* in SQL and in JSON */
    const char *heading; /* NULL where only JSON has it */
    mxh_column_type_t type;
} mxh_column_t;

/* The caller gives the first three, and zeroes the rest. */
typedef struct {
    const mxh_column_t *columns;
    int column_count;
    bool is_json;

    apr_int64_t printed;
    int widths[MXH_MAX_COLUMNS];
} mxh_listing_t;

/* The columns' names, for SELECT. */
const char *mxh_listing_names(const mxh_listing_t *listing, apr_pool_t *pool);

void mxh_listing_print(mxh_listing_t *listing, const mxh_rows_t *rows, apr_pool_t *pool);

/* One row by itself: a JSON object, or a line for each column. */
void mxh_listing_print_one(const mxh_listing_t *listing, const mxh_span_t *row, apr_pool_t *pool);

/* An array of objects, whose members the columns name, as a table. */
void mxh_listing_print_objects(mxh_listing_t *listing, const json_t *objects, apr_pool_t *pool);

/* A whole value, on lines of its own. */
void mxh_listing_print_json(const json_t *value);

/* In UTC, as a table shows it. */
const char *mxh_listing_time(apr_int64_t seconds, apr_pool_t *pool);

/* A table with no rows is replaced by `if_empty`. */
void mxh_listing_end(const mxh_listing_t *listing, const char *if_empty);

#endif
