#include "modx/site_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <apr_strings.h>

#include "base/files.h"
#include "base/owner.h"
#include "modx/system_settings.h"

#define CORE_FILE "config.core.php"
#define MAX_PEM_BYTES ((apr_size_t)1024 * 1024)

/* How the files name each. The numbers are PDO's with mysqlnd, as the installer writes them. */
static const struct {
    const char *name, *number;
} sources[MXH_SITE_TEXT_COUNT] = {
    [MXH_SITE_DSN] = {"database_dsn", NULL},
    [MXH_SITE_USER] = {"database_user", NULL},
    [MXH_SITE_PASSWORD] = {"database_password", NULL},
    [MXH_SITE_TABLE_PREFIX] = {"table_prefix", NULL},
    [MXH_SITE_INIT_COMMAND] = {"PDO::MYSQL_ATTR_INIT_COMMAND", "1002"},
    [MXH_SITE_SSL_VERIFY] = {"PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT", "1014"},
    [MXH_SITE_SSL_CIPHER] = {"PDO::MYSQL_ATTR_SSL_CIPHER", "1011"},
    [MXH_SITE_SSL_CAPATH] = {"PDO::MYSQL_ATTR_SSL_CAPATH", "1010"},
    [MXH_SITE_SSL_CA] = {"PDO::MYSQL_ATTR_SSL_CA", "1009"},
    [MXH_SITE_SSL_CERT] = {"PDO::MYSQL_ATTR_SSL_CERT", "1008"},
    [MXH_SITE_SSL_KEY] = {"PDO::MYSQL_ATTR_SSL_KEY", "1007"},
};

bool mxh_site_files_fail(mxh_site_files_t *files, const char *format, ...)
{
    char *fault = files->texts[MXH_SITE_FAULT];
    va_list arguments;

    if (!*fault) {
        va_start(arguments, format);
        apr_vsnprintf(fault, MXH_SITE_TEXT_SIZE, format, arguments);
        va_end(arguments);
    }
    return false;
}

static bool fail_as_computed(mxh_site_files_t *files, const mxh_php_t *php, const char *sign,
                             const char *name, const mxh_php_value_t *value)
{
    const char *slash = strrchr(php->path, '/');

    return mxh_site_files_fail(
        files,
        "%s computes %s%s at line %d, and is never run by httpd: write the value out, or give the "
        "login with MxHeadlessDatabase mysql or MxHeadlessDatabaseLogin",
        slash ? slash + 1 : php->path, sign, name, value->line);
}

static const mxh_php_value_t *item_of(const mxh_php_value_t *array, const char *key)
{
    return array && array->items ? apr_hash_get(array->items, key, APR_HASH_KEY_STRING) : NULL;
}

static void describe_options(mxh_site_files_t *files, const mxh_php_value_t *options)
{
    apr_size_t used = 0;

    files->has_all_options = !options || options->items || options->text;
    for (apr_hash_index_t *i = options && options->items ? apr_hash_first(NULL, options->items)
                                                         : NULL;
         i; i = apr_hash_next(i)) {
        const mxh_php_value_t *value = apr_hash_this_val(i);
        const char *key = apr_hash_this_key(i);
        const char *text = value->text ? value->text : MXH_COMPUTED_OPTION;

        if (mxh_modx_find(key) == MXH_SETTING_COUNT) {
            continue;
        }
        apr_size_t key_size = strlen(key) + 1, size = strlen(text) + 1;
        if (used + key_size + size >= sizeof(files->options)) {
            files->has_all_options = false;
            continue;
        }
        memcpy(files->options + used, key, key_size);
        memcpy(files->options + used + key_size, text, size);
        used += key_size + size;
    }
}

void mxh_site_files_describe(mxh_site_files_t *files, const mxh_php_t *php)
{
    const mxh_php_value_t *driver = mxh_php_variable(php, "driver_options");

    for (mxh_site_text_t id = MXH_SITE_DSN; id < MXH_SITE_TEXT_COUNT; id++) {
        const char *name = sources[id].name, *sign = sources[id].number ? "" : "$";
        const mxh_php_value_t *value = !sources[id].number ? mxh_php_variable(php, name)
                                       : item_of(driver, name)
                                           ? item_of(driver, name)
                                           : item_of(driver, sources[id].number);

        if (!value && id == MXH_SITE_DSN) {
            mxh_site_files_fail(files, "%s does not itself set $%s", php->path, name);
        }
        else if (value && !value->text) {
            fail_as_computed(files, php, sign, name, value);
        }
        else if (value && strlen(value->text) >= MXH_SITE_TEXT_SIZE) {
            mxh_site_files_fail(files, "%s%s is longer than 511 bytes", sign, name);
        }
        else if (value) {
            /* PHP's false is empty, and so could not be told from no word on the matter. */
            apr_cpystrn(files->texts[id],
                        id == MXH_SITE_SSL_VERIFY && !*value->text ? "0" : value->text,
                        MXH_SITE_TEXT_SIZE);
        }
    }
    if (driver && !driver->items && !driver->text) {
        fail_as_computed(files, php, "$", "driver_options", driver);
    }
    describe_options(files, mxh_php_variable(php, "config_options"));
}

static const char *read_open_file(mxh_site_files_t *files, const char *path, int descriptor,
                                  apr_size_t most, apr_pool_t *pool)
{
    const char *fault = NULL;
    struct stat file;

    if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode)) {
        fault = "is not a regular file";
    }
    else if (file.st_uid != 0 && file.st_uid != files->owner) {
        fault = "belongs neither to the site's account nor to root";
    }
    else if (file.st_size > (off_t)most) {
        fault = "is too large";
    }
    else {
        char *text = apr_pcalloc(pool, (apr_size_t)file.st_size + 1);

        if (read(descriptor, text, (apr_size_t)file.st_size) == file.st_size) {
            return text;
        }
    }
    mxh_site_files_fail(files, "%s %s", path, fault ? fault : "changed while it was read");
    return NULL;
}

/* Another user's link could lead this one, who may be httpd's, to any site's file. */
static int open_file(mxh_site_files_t *files, const char *path, apr_pool_t *pool)
{
    int found, descriptor = -1;
    uid_t owner;
    mxh_ownership_t ownership = mxh_path_open(path, &owner, &found, pool);

    if (ownership == MXH_PATH_DIVERTED && owner != files->owner) {
        mxh_site_files_fail(files, "cannot read %s: a link on the way is another user's", path);
    }
    else if (ownership == MXH_PATH_MISSING
             || (descriptor = open(found < 0 ? path : mxh_file_path(found, pool),
                                   O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC))
                    < 0) {
        mxh_site_files_fail(files, "cannot read %s: %s", path, strerror(errno));
    }
    if (found >= 0) {
        close(found);
    }
    return descriptor;
}

static const char *read_file(mxh_site_files_t *files, const char *path, apr_size_t most,
                             apr_pool_t *pool)
{
    int descriptor = open_file(files, path, pool);

    if (descriptor < 0) {
        return NULL;
    }
    const char *text = read_open_file(files, path, descriptor, most, pool);
    close(descriptor);
    return text;
}

/* As in PHP, __FILE__ has no links in it. */
static bool read_php(mxh_site_files_t *files, mxh_php_t *php, const char *path)
{
    const char *source = read_file(files, path, MXH_MAX_SITE_FILE_BYTES, php->pool);
    const char *real_path = realpath(path, apr_palloc(php->pool, PATH_MAX));

    if (source) {
        mxh_php_read(php, real_path ? real_path : path, source);
    }
    return source != NULL;
}

static const char *constant(mxh_site_files_t *files, const mxh_php_t *php, const char *name,
                            const char *fallback)
{
    const mxh_php_value_t *value = mxh_php_constant(php, name);

    if (value && !value->text) {
        fail_as_computed(files, php, "", name, value);
    }
    return value ? value->text : fallback;
}

/* The defaults are those of MODX's index.php. */
static bool read_config(mxh_site_files_t *files, mxh_php_t *php, const char *directory)
{
    if (!read_php(files, php, apr_pstrcat(php->pool, directory, "/" CORE_FILE, NULL))) {
        return false;
    }
    const char *core =
        constant(files, php, "MODX_CORE_PATH", apr_pstrcat(php->pool, directory, "/core/", NULL));
    const char *key = constant(files, php, "MODX_CONFIG_KEY", "config");

    return core && key
           && read_php(files, php, apr_pstrcat(php->pool, core, "config/", key, ".inc.php", NULL));
}

/* OpenSSL knows the certificates of a directory by names such as 5ed36f99.0. */
static const char *read_authorities(mxh_site_files_t *files, const char *text, apr_pool_t *pool)
{
    apr_array_header_t *parts = apr_array_make(pool, 16, sizeof(const char *));
    const char *directory = files->texts[MXH_SITE_SSL_CAPATH];
    apr_size_t size = strlen(text);
    glob_t found = {0};

    if (*directory) {
        glob(apr_pstrcat(pool, directory, "/????????.[0-9]", NULL), 0, NULL, &found);
    }
    APR_ARRAY_PUSH(parts, const char *) = text;
    for (apr_size_t i = 0; text && i < found.gl_pathc; i++) {
        text = read_file(files, found.gl_pathv[i], MAX_PEM_BYTES - size, pool);
        size += text ? strlen(text) : 0;
        APR_ARRAY_PUSH(parts, const char *) = text;
    }
    globfree(&found);
    return text ? apr_array_pstrcat(pool, parts, '\n') : NULL;
}

static void copy_tls_files(mxh_site_files_t *files, mxh_descriptors_t *copies, apr_pool_t *pool)
{
    bool verifies = strcmp(files->texts[MXH_SITE_SSL_VERIFY], "0") != 0;

    for (mxh_site_text_t id = MXH_SITE_SSL_CA; id <= MXH_SITE_SSL_KEY; id++) {
        char *path = files->texts[id];
        bool is_authority = id == MXH_SITE_SSL_CA;
        /* Without a check, owners give any word as the authority, only to switch TLS on. */
        bool is_needed = verifies || !is_authority;
        const char *text = *path && is_needed ? read_file(files, path, MAX_PEM_BYTES, pool) : "";

        if (text && is_authority && *files->texts[MXH_SITE_SSL_CAPATH]) {
            text = is_needed ? read_authorities(files, text, pool) : text;
            apr_cpystrn(path, files->texts[MXH_SITE_SSL_CAPATH], MXH_SITE_TEXT_SIZE);
        }
        int copy = *path && text ? mxh_file_in_memory(mxh_span(text)) : -1;
        if (copy >= 0) {
            copies->items[copies->count++] = copy;
        }
        else if (*path) {
            mxh_site_files_fail(files, "cannot copy %s: %s", path, strerror(errno));
        }
    }
}

void mxh_site_files_read(mxh_site_files_t *files, mxh_descriptors_t *copies, apr_pool_t *pool)
{
    const char *directory = getcwd(apr_palloc(pool, PATH_MAX), PATH_MAX);
    mxh_php_t *php = mxh_php_create(pool);

    if (read_config(files, php, directory ? directory : ".")) {
        mxh_site_files_describe(files, php);
    }
    if (!*files->texts[MXH_SITE_FAULT]) {
        copy_tls_files(files, copies, pool);
    }
}
