/* keys and quota. */
#include "modx/keys.h"

#include "cli/flags.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/site.h"

static const mxh_column_t columns[] = {
    [MXH_KEY_ID] = {"key", "KEY", MXH_COLUMN_VERBATIM},
    [MXH_KEY_KIND] = {"kind", "KIND", MXH_COLUMN_TEXT},
    [MXH_KEY_NAME] = {"name", "NAME", MXH_COLUMN_TEXT},
    [MXH_KEY_STATE] = {"state", "STATE", MXH_COLUMN_TEXT},
    [MXH_KEY_MAX] = {"max", "MAX", MXH_COLUMN_NUMBER},
    [MXH_KEY_WINDOW] = {"window", "WINDOW", MXH_COLUMN_NUMBER},
    [MXH_KEY_LAST_USED_ON] = {"last_used_on", "LAST USED (UTC)", MXH_COLUMN_TIME},
    [MXH_KEY_EXPIRES_ON] = {"expires_on", NULL, MXH_COLUMN_TIME},
};

static const mxh_rows_t *read_keys(mxh_cli_t *cli)
{
    if (!mxh_cli_site_open(cli)) {
        return NULL;
    }
    const mxh_rows_t *keys = mxh_keys_list(cli->db, cli->pool);
    if (!keys) {
        mxh_cli_fail_db(cli);
    }
    return keys;
}

static bool list_keys(mxh_cli_t *cli)
{
    mxh_listing_t listing = {columns, MXH_COUNT(columns), .is_json = cli->flags[MXH_FLAG_JSON]};
    const mxh_rows_t *keys = read_keys(cli);

    if (keys) {
        mxh_listing_print(&listing, keys, cli->pool);
        mxh_listing_end(&listing, "No API keys or OAuth clients");
    }
    return keys;
}

static bool read_figure(mxh_cli_t *cli, mxh_flag_id_t flag, mxh_setting_id_t id,
                        apr_int64_t *figure)
{
    const char *text = mxh_flag_text(cli, flag);
    mxh_settings_t parsed = {0};

    if (!cli->flags[flag] || mxh_span_spells(mxh_span(text), "site")) {
        *figure = cli->flags[flag] ? MXH_QUOTA_OF_SITE : MXH_QUOTA_UNCHANGED;
        return true;
    }
    /* In a directive 0 is unlimited, but on a key's row it means the site's limit. */
    if (mxh_settings_parse(&parsed, id, text, cli->pool) || mxh_number(&parsed, id) < 1) {
        return mxh_cli_misuse(
            cli, "%s, or \"site\" for the site's own",
            id == MXH_RATE_MAX ? "--max takes a number from 1 to 2147483647 (no key is unlimited)"
                               : "--window takes a time from 1s to 30d, in whole seconds");
    }
    *figure = mxh_number(&parsed, id);
    return true;
}

/* What was typed is never shown: it may be a whole key, with its secret. */
static const mxh_span_t *find_key(mxh_cli_t *cli, const mxh_rows_t *keys)
{
    const apr_array_header_t *found = mxh_keys_find(keys, cli->operands[0], cli->pool);

    if (found->nelts != 1) {
        mxh_cli_fail(cli, "%s: \"mxheadless keys\" lists them, with their ids",
                     found->nelts ? "several keys go by that name" : "there is no such key");
        return NULL;
    }
    return APR_ARRAY_IDX(found, 0, const mxh_span_t *);
}

static apr_int64_t figure_after(apr_int64_t change, mxh_span_t before)
{
    return change == MXH_QUOTA_UNCHANGED ? mxh_db_number(before) : change;
}

static bool set_quota(mxh_cli_t *cli)
{
    mxh_quota_t quota = {0};

    if (!cli->flags[MXH_FLAG_MAX] && !cli->flags[MXH_FLAG_WINDOW]) {
        return mxh_cli_misuse(cli, "quota needs --max or --window");
    }
    if (!read_figure(cli, MXH_FLAG_MAX, MXH_RATE_MAX, &quota.max)
        || !read_figure(cli, MXH_FLAG_WINDOW, MXH_RATE_WINDOW, &quota.window)) {
        return false;
    }
    const mxh_rows_t *keys = read_keys(cli);
    const mxh_span_t *key = keys ? find_key(cli, keys) : NULL;
    if (!key) {
        return false;
    }
    if (!mxh_keys_set_quota(cli->db, key, quota, cli->pool)) {
        return mxh_cli_fail_db(cli);
    }
    apr_int64_t max = figure_after(quota.max, key[MXH_KEY_MAX]);
    apr_int64_t window = figure_after(quota.window, key[MXH_KEY_WINDOW]);

    mxh_cli_say("%s (%s) may make %s requests in %s, from each address", key[MXH_KEY_ID].data,
                mxh_db_text(key[MXH_KEY_NAME]),
                max ? apr_psprintf(cli->pool, MXH_ID, max) : "the site's number of",
                window ? apr_psprintf(cli->pool, MXH_ID " s", window) : "the site's window");
    if (!mxh_span_spells(key[MXH_KEY_STATE], "active")) {
        mxh_cli_warn("warning: it is %s", key[MXH_KEY_STATE].data);
    }
    return true;
}

const mxh_command_t mxh_command_keys = {
    .name = "keys",
    .synopsis = "[FLAG]...",
    .summary = "List the API keys and OAuth clients, with their quotas",
    .details = "A dash for MAX or WINDOW means the site's own. The window is in seconds.",
    .flags = MXH_FLAG(JSON) | MXH_SITE_FLAGS,
    .run = list_keys,
};

const mxh_command_t mxh_command_quota = {
    .name = "quota",
    .synopsis = "KEY --max=N [FLAG]...",
    .summary = "Give an API key or an OAuth client its own rate limit",
    .details = "KEY is its id or its name. The change takes effect within 10 s, up to any ceiling\n"
               "that the server has.",
    .flags = MXH_FLAG(MAX) | MXH_FLAG(WINDOW) | MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = set_quota,
};
