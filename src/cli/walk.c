#include "cli/walk.h"

#include <apr_cstr.h>

#include "cli/flags.h"
#include "cli/output.h"

/* Below 1000, where MariaDB turns a list of ids into a join. */
#define BATCH_ROWS 900

/* A statement may lose a deadlock to the sender, which locks the same rows. */
#define TRIES 3

static bool read_status(mxh_cli_t *cli, mxh_filter_t *filter)
{
    static const char *const statuses[] = {"pending", "delivered", "failed"};
    const char *typed = mxh_flag_text(cli, MXH_FLAG_STATUS);

    for (apr_size_t i = 0; i < MXH_COUNT(statuses); i++) {
        if (apr_cstr_casecmp(typed, statuses[i]) == 0) {
            filter->status = statuses[i];
            return true;
        }
    }
    return mxh_cli_misuse(cli, "--status takes pending, delivered or failed");
}

bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter)
{
    const char *subscription = cli->flags[MXH_FLAG_SUBSCRIPTION];

    return (!cli->flags[MXH_FLAG_STATUS] || read_status(cli, filter))
           && (!subscription || mxh_flags_read_id(cli, subscription, &filter->subscription))
           && mxh_flag_moment(cli, MXH_FLAG_SINCE, &filter->since);
}

static const char *describe(const mxh_filter_t *filter, apr_pool_t *pool)
{
    const char *where = filter->condition ? filter->condition : "1 = 1";

    if (filter->status) {
        where = apr_psprintf(pool, "%s AND status = '%s'", where, filter->status);
    }
    if (filter->subscription) {
        where = apr_psprintf(pool, "%s AND subscription_id = " MXH_ID, where, filter->subscription);
    }
    if (filter->since > 0) {
        where = apr_psprintf(pool, "%s AND created_on >= " MXH_ID, where, filter->since);
    }
    return where;
}

/* Most rows are delivered, so the index of statuses helps only with the other two. */
static const char *choose_index(const mxh_outbox_t *outbox, const mxh_filter_t *filter)
{
    if (filter->status && strcmp(filter->status, "delivered") != 0) {
        return outbox->by_status;
    }
    return filter->subscription ? outbox->by_subscription : outbox->by_id;
}

bool mxh_walk_begin(mxh_walk_t *walk, mxh_cli_t *cli, const mxh_filter_t *filter)
{
    const char *table = mxh_db_table(cli->db, cli->pool, MXH_DELIVERIES_TABLE);
    mxh_outbox_t outbox = {.db = cli->db};
    const mxh_rows_t *last =
        mxh_outbox_open(&outbox, cli->pool)
            ? mxh_db_select(cli->db, cli->pool, "SELECT MAX(id) FROM %s", table)
            : NULL;

    *walk = (mxh_walk_t){
        .cli = cli,
        .table = table,
        .source = apr_pstrcat(cli->pool, table, choose_index(&outbox, filter), NULL),
        .target = apr_pstrcat(cli->pool, table, outbox.by_id, NULL),
        .where = describe(filter, cli->pool),
        .high = last ? mxh_db_number(last->items[0][0]) : 0,
    };
    apr_pool_create(&walk->pool, cli->pool);
    return last || mxh_cli_fail_db(cli);
}

static const mxh_rows_t *read_batch(mxh_walk_t *walk, const char *columns, const char *order,
                                    apr_int64_t limit)
{
    if (walk->has_failed || walk->low > walk->high || limit < 1) {
        return NULL;
    }
    apr_pool_clear(walk->pool);
    const mxh_rows_t *rows = mxh_db_select(walk->cli->db, walk->pool,
                                           "SELECT %s FROM %s WHERE %s AND id >= " MXH_ID
                                           " AND id <= " MXH_ID " ORDER BY id %s LIMIT " MXH_ID,
                                           columns, walk->source, walk->where, walk->low,
                                           walk->high, order, MXH_MIN(limit, BATCH_ROWS));
    if (!rows) {
        walk->has_failed = !mxh_cli_fail_db(walk->cli);
        return NULL;
    }
    /* A short batch has been through all the rest, which may be long. */
    if (rows->count < MXH_MIN(limit, BATCH_ROWS)) {
        walk->low = 0;
        walk->high = -1;
    }
    return rows->count ? rows : NULL;
}

const mxh_rows_t *mxh_walk_newest(mxh_walk_t *walk, const char *columns, apr_int64_t limit)
{
    const mxh_rows_t *rows = read_batch(walk, columns, "DESC", limit);

    if (rows) {
        apr_int64_t last = mxh_db_number(rows->items[rows->count - 1][0]);

        walk->high = MXH_MIN(walk->high, last - 1);
    }
    return rows;
}

const char *mxh_walk_ids(mxh_walk_t *walk)
{
    const mxh_rows_t *rows = read_batch(walk, "id", "ASC", BATCH_ROWS);

    if (!rows) {
        return NULL;
    }
    apr_array_header_t *ids = apr_array_make(walk->pool, rows->count, sizeof(apr_int64_t));
    for (int i = 0; i < rows->count; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = mxh_db_number(rows->items[i][0]);
    }
    walk->low = APR_ARRAY_IDX(ids, ids->nelts - 1, apr_int64_t) + 1;
    return mxh_db_id_list(walk->pool, ids);
}

void mxh_walk_change(mxh_walk_t *walk, const char *statement, const char *ids)
{
    int changed = -1;

    for (int i = 0; i < TRIES && changed < 0; i++) {
        changed = mxh_db_run(walk->cli->db, walk->pool, "%s WHERE id IN (%s) AND %s", statement,
                             ids, walk->where);
    }
    if (changed < 0) {
        walk->has_failed =
            !mxh_cli_fail(walk->cli, "database: %s (after %s)", mxh_db_error(walk->cli->db),
                          mxh_output_deliveries(walk->changed, walk->pool));
        return;
    }
    walk->changed += changed;
    mxh_progress_show("Deliveries done", walk->changed);
}

apr_int64_t mxh_walk_count(mxh_cli_t *cli, const mxh_filter_t *filter)
{
    mxh_walk_t walk;

    if (!mxh_walk_begin(&walk, cli, filter)) {
        return -1;
    }
    const mxh_rows_t *rows = mxh_db_select(cli->db, walk.pool, "SELECT COUNT(*) FROM %s WHERE %s",
                                           walk.source, walk.where);
    if (!rows) {
        mxh_cli_fail_db(cli);
        return -1;
    }
    return mxh_db_number(rows->items[0][0]);
}
