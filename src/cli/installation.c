#include "cli/installation.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include <apr_cstr.h>

#include "base/owner.h"
#include "cli/output.h"

/* What marks a core that was moved out of the site's root. */
#define USUAL_CONFIG_FILE "/config/config.inc.php"

/* Whoever owns a part of the site decides which files and which database the command touches. So
 * root becomes that user, for good, before it goes there. On failure errno says why. */
static bool follow_owner(const char *path, apr_pool_t *pool)
{
    uid_t owner = 0;

    return geteuid() != 0
           || (mxh_path_owner(path, &owner, pool) != MXH_PATH_MISSING
               && (owner == 0 || mxh_user_become(owner, mxh_user_group(owner))));
}

static bool become_owner(mxh_cli_t *cli, const char *path)
{
    return follow_owner(path, cli->pool)
           || mxh_cli_fail(cli, "cannot open %s as its owner: %s", path, strerror(errno));
}

/* The nearest directory at or above `start` that has `file`. Else NULL, and errno says why. */
static const char *look_upwards(const char *start, const char *file, apr_pool_t *pool)
{
    char *directory = apr_pstrdup(pool, start);

    while (access(apr_pstrcat(pool, directory, file, NULL), F_OK) != 0) {
        char *slash = strrchr(directory, '/');

        if (!slash || errno == EACCES) {
            return NULL;
        }
        *slash = '\0';
    }
    return *directory ? directory : "/";
}

/* MODX_BASE_PATH, if a site is there. */
static const char *base_path(apr_hash_t *values, apr_pool_t *pool)
{
    char base[PATH_MAX];

    return realpath(mxh_php_value(values, "MODX_BASE_PATH"), base)
                   && access(apr_pstrcat(pool, base, MXH_CORE_FILE, NULL), F_OK) == 0
               ? apr_pstrdup(pool, base)
               : NULL;
}

static const char *root_of_core(mxh_cli_t *cli, const char *core)
{
    const char *path = apr_pstrcat(cli->pool, core, USUAL_CONFIG_FILE, NULL);
    apr_hash_t *values = become_owner(cli, core) && become_owner(cli, path)
                             ? mxh_php_evaluate(cli, path, NULL)
                             : NULL;
    const char *root = values ? base_path(values, cli->pool) : NULL;

    if (values && !root) {
        mxh_cli_fail(cli, "%s does not say where its site is: name it with --modx=DIR", path);
    }
    return root;
}

static const char *find_root(mxh_cli_t *cli, const char *start)
{
    char directory[PATH_MAX];
    uid_t owner;

    if (mxh_path_owner(start, &owner, cli->pool) == MXH_PATH_DIVERTED
        && !become_owner(cli, start)) {
        return NULL;
    }
    if (!realpath(start, directory)) {
        mxh_cli_fail(cli, "cannot open %s: %s", start, strerror(errno));
        return NULL;
    }
    const char *root = look_upwards(directory, MXH_CORE_FILE, cli->pool);
    if (root) {
        return root;
    }
    if (errno == EACCES) {
        mxh_cli_fail(cli, "cannot look into %s: %s", directory, strerror(errno));
        return NULL;
    }
    const char *core = look_upwards(directory, USUAL_CONFIG_FILE, cli->pool);
    if (!core) {
        mxh_cli_fail(cli,
                     "no MODX site (config.core.php) at or above %s: name the site with "
                     "--modx=DIR, or its database with --db",
                     strcmp(start, ".") == 0 ? "the current directory" : start);
    }
    return core ? root_of_core(cli, core) : NULL;
}

/* The first file runs twice: root must know whose the second is before it opens that. */
static bool read_root(mxh_cli_t *cli, const char *root, mxh_installation_t *files)
{
    const char *first = apr_pstrcat(cli->pool, root, MXH_CORE_FILE, NULL);
    apr_hash_t *constants = become_owner(cli, root) && become_owner(cli, first)
                                ? mxh_php_evaluate(cli, first, NULL)
                                : NULL;

    if (!constants) {
        return false;
    }
    const char *core = mxh_php_value(constants, "MODX_CORE_PATH");
    files->root = root;
    files->core = apr_psprintf(cli->pool, "%s%.*s/",
                               *core == '/' ? "" : apr_pstrcat(cli->pool, root, "/", NULL),
                               (int)mxh_span_chop(mxh_span(core), '/').size, core);
    files->config_path = apr_pstrcat(cli->pool, files->core, "config/",
                                     mxh_php_value(constants, "MODX_CONFIG_KEY"), ".inc.php", NULL);
    files->values = become_owner(cli, files->config_path)
                        ? mxh_php_evaluate(cli, first, files->config_path)
                        : NULL;
    return files->values;
}

bool mxh_installation_read(mxh_cli_t *cli, const char *directory, mxh_installation_t *files)
{
    const char *found = find_root(cli, directory);

    if (!found || !read_root(cli, found, files)) {
        return false;
    }
    /* The manager and the connectors, under any name, have a config.core.php of their own. A base
     * path that lies elsewhere is a leftover in a copy of a site. */
    const char *base = base_path(files->values, cli->pool);
    const char *below = base ? apr_cstr_skip_prefix(found, base) : NULL;

    return !below || *below != '/' || read_root(cli, base, files);
}

static const char *option(const mxh_installation_t *files, const char *name, const char *fallback)
{
    return *mxh_php_value(files->values, name) ? mxh_php_value(files->values, name) : fallback;
}

const char *mxh_installation_drop_cached_settings(const mxh_installation_t *files, apr_pool_t *pool)
{
    const char *key = mxh_php_value(files->values, "MODX_CONFIG_KEY");
    const char *usual = strcmp(key, "config") == 0
                            ? apr_pstrcat(pool, files->core, "cache/", NULL)
                            : apr_pstrcat(pool, files->core, "cache/", key, "/", NULL);
    const char *path =
        apr_pstrcat(pool, option(files, "option:cache_path", usual),
                    option(files, "option:cache_system_settings_key", "system_settings"), "/",
                    option(files, "option:cache_prefix", ""), "config.cache.php", NULL);

    return (follow_owner(path, pool) && unlink(path) == 0) || errno == ENOENT
               ? NULL
               : apr_psprintf(pool, "cannot remove %s: %s", path, strerror(errno));
}
