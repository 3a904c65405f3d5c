#include "cli/running.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/config_file.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/mxheadless"

/* For what is in httpd's memory, and for what may wait for a database or memcached. */
#define SHORT_PATIENCE MXH_SEC(8)
#define LONG_PATIENCE MXH_SEC(20)

static mxh_reply_t ask(const mxh_cli_t *cli, json_t *question, apr_interval_time_t patience)
{
    const char *directory = mxh_flag_text(cli, MXH_FLAG_STATE);
    mxh_reply_t reply = mxh_control_ask(*directory ? directory : DEFAULT_STATE_DIRECTORY, question,
                                        patience, cli->pool);

    if (reply.is_absent) {
        reply.error = apr_pstrcat(cli->pool, reply.error,
                                  ". If it runs, give --state its MxHeadlessStateDirectory", NULL);
    }
    return reply;
}

mxh_reply_t mxh_running_glance(const mxh_cli_t *cli, const char *operation)
{
    return ask(cli, json_pack("{ss}", "operation", operation), SHORT_PATIENCE);
}

const json_t *mxh_running_demand(mxh_cli_t *cli, json_t *question)
{
    mxh_reply_t reply = ask(cli, question, LONG_PATIENCE);

    if (reply.error) {
        mxh_cli_fail(cli, "%s", reply.error);
    }
    return reply.answer;
}

static const char *resolve(const char *path, apr_pool_t *pool)
{
    char real[PATH_MAX];

    return apr_pstrdup(pool, realpath(path, real) ? real : path);
}

/* How many bytes of `path` the site's directory covers, or -1 where it does not hold it. */
static int depth_in(const json_t *site, const char *path, apr_pool_t *pool)
{
    const char *directory = mxh_json_text(site, "directory");
    mxh_span_t real = mxh_span_chop(mxh_span(resolve(directory, pool)), '/');

    return *directory && mxh_span_starts(mxh_span(path), real)
                   && (!path[real.size] || path[real.size] == '/')
               ? (int)real.size
               : -1;
}

/* Whether it can be the site that the run has prepared. A MODX inside another's folder is not that
 * one, and a database's name alone proves nothing where the run has files to go by. */
static bool fits(const mxh_cli_t *cli, const json_t *site)
{
    const char *root = cli->config ? resolve(cli->config->files.root, cli->pool) : NULL;
    int depth = root ? depth_in(site, root, cli->pool) : -1;

    if (*mxh_json_text(site, "database")) {
        return (!root || depth >= 0)
               && strcmp(mxh_json_text(site, "database"), mxh_cli_site_label(cli)) == 0
               && strcmp(mxh_json_text(site, "table_prefix"),
                         mxh_cli_site_database(cli).table_prefix)
                      == 0;
    }
    return root
           && (mxh_json_is_true(site, "has_database") ? depth == (int)strlen(root) : depth >= 0);
}

/* The innermost, and of those the one that sends. Before the run has a site, any that holds `path`.
 */
static const json_t *choose(const mxh_cli_t *cli, const json_t *sites, const char *path)
{
    const json_t *chosen = NULL;
    int best = INT_MIN;

    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);
        int depth = depth_in(site, path, cli->pool);
        int rank = 4 * depth + 2 * mxh_json_is_true(site, "is_served")
                   + mxh_json_is_true(site, "has_database");

        if (rank > best && (cli->db ? fits(cli, site) : depth >= 0)) {
            chosen = site;
            best = rank;
        }
    }
    return chosen;
}

static void inquire(const mxh_cli_t *cli, mxh_running_t *running, const char *directory)
{
    mxh_reply_t reply = mxh_running_glance(cli, "sites");
    const json_t *site =
        choose(cli, json_object_get(reply.answer, "sites"), resolve(directory, cli->pool));

    if (site) {
        reply = ask(cli,
                    json_pack("{ss sI}", "operation", running->operation, "site",
                              (json_int_t)mxh_json_number(site, "id")),
                    LONG_PATIENCE);
    }
    if (site && reply.answer) {
        running->site = site;
        running->answer = reply.answer;
    }
    running->is_absent = reply.is_absent;
    running->why_not = reply.error ? reply.error : "httpd shows this user no such site";
}

static void take_settings(mxh_cli_t *cli, const mxh_running_t *running)
{
    const json_t *settings = json_object_get(running->answer, "settings");

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const char *directive = mxh_setting_table[id].directive;

        if (directive && json_object_get(settings, directive) && !mxh_flags_give(cli, id)) {
            mxh_settings_parse(&cli->settings, id, mxh_json_text(settings, directive), cli->pool);
        }
    }
}

void mxh_running_refresh(mxh_cli_t *cli, mxh_running_t *running)
{
    inquire(cli, running, cli->config ? cli->config->files.root : ".");
    take_settings(cli, running);
}

/* Root asks first, by the directory alone: to read the files it may have to become httpd's user,
 * who is told nothing. */
bool mxh_running_prepare(mxh_cli_t *cli, mxh_running_t *running)
{
    if (geteuid() == 0 && !cli->flags[MXH_FLAG_DB]) {
        inquire(cli, running, cli->flags[MXH_FLAG_MODX] ? cli->flags[MXH_FLAG_MODX] : ".");
    }
    if (!mxh_cli_site_prepare(cli)) {
        return false;
    }
    if (running->site && fits(cli, running->site)) {
        take_settings(cli, running);
    }
    else {
        running->site = running->answer = NULL;
        mxh_running_refresh(cli, running);
    }
    return true;
}
