#include "cli/php.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/owner.h"
#include "cli/output.h"

#define RESULT_FD 3 /* the sources follow it */
#define MAX_SOURCES 2
#define MAX_INHERITED_FD 1024
#define MAX_RESULT_BYTES ((apr_size_t)256 * 1024)
#define PATIENCE_SECONDS 20
#define USUAL_NOBODY 65534

enum {
    EXIT_NO_USER = 126,
    EXIT_NO_PHP = 127
};

/* Each source arrives on a descriptor, since nobody may be unable to reach the file. A stream
 * wrapper names the real path, which makes __FILE__ and __DIR__ right. The result is names and
 * values, each ended by a NUL, on a descriptor of its own, where no echo can reach. Only the
 * engine's plain errors are quoted: a syntax error or an exception may show the password.
 *
 * MODX has Composer's loader by the time it reads its config file. Here it comes only when a class
 * is missing, since it stops a php that is not of the version that the site runs on. */
static const char script[] =
    "class MxhSource {\n"
    "    public $context, $file;\n"
    "    public static $paths;\n"
    "    function stream_open($url, $mode, $options, &$opened) {\n"
    "        $number = (int) substr($url, strlen('mxh://'));\n"
    "        $opened = self::$paths[$number];\n"
    "        return (bool) $this->file = fopen('php://fd/' . (4 + $number), 'r');\n"
    "    }\n"
    "    function stream_read($size) { return fread($this->file, $size); }\n"
    "    function stream_eof() { return feof($this->file); }\n"
    "    function stream_stat() { return []; }\n"
    "    function stream_set_option() { return false; }\n"
    "}\n"
    "function mxh_put($name, $value) {\n"
    "    static $out;\n"
    "    $out = $out ?: fopen('php://fd/3', 'w');\n"
    "    if (is_scalar($value) && strpos($name . $value, \"\\0\") === false) {\n"
    "        fwrite($out, $name . \"\\0\" . $value . \"\\0\");\n"
    "    }\n"
    "}\n"
    "function mxh_load($class) {\n"
    "    spl_autoload_unregister('mxh_load');\n"
    "    @include_once MODX_CORE_PATH . 'vendor/autoload.php';\n"
    "    spl_autoload_call($class);\n"
    "}\n"
    "MxhSource::$paths = array_slice($argv, 1);\n"
    "$mxh_core = dirname($argv[1]) . '/core/';\n"
    "stream_wrapper_register('mxh', 'MxhSource');\n"
    "try {\n"
    "    require 'mxh://0';\n"
    "    defined('MODX_CORE_PATH') || define('MODX_CORE_PATH', $mxh_core);\n"
    "    defined('MODX_CONFIG_KEY') || define('MODX_CONFIG_KEY', 'config');\n"
    "    if (isset(MxhSource::$paths[1])) {\n"
    "        spl_autoload_register('mxh_load');\n"
    "        require 'mxh://1';\n"
    "    }\n"
    "} catch (Throwable $e) {\n"
    "    mxh_put('error', (get_class($e) === 'Error' ? $e->getMessage() : get_class($e))\n"
    "        . ' on line ' . $e->getLine() . ' of ' . basename($e->getFile()));\n"
    "    exit;\n"
    "}\n"
    "foreach (['MODX_CORE_PATH', 'MODX_CONFIG_KEY', 'MODX_BASE_PATH', 'MODX_HTTP_HOST']\n"
    "         as $mxh_name) {\n"
    "    mxh_put($mxh_name, defined($mxh_name) ? constant($mxh_name) : null);\n"
    "}\n"
    "foreach (['database_dsn', 'database_user', 'database_password', 'table_prefix']\n"
    "         as $mxh_name) {\n"
    "    mxh_put($mxh_name, $$mxh_name ?? null);\n"
    "}\n"
    "foreach ((array) ($config_options ?? []) as $mxh_name => $mxh_value) {\n"
    "    mxh_put('option:' . $mxh_name, $mxh_value);\n"
    "}\n"
    "$mxh_driver = function ($name) use (&$driver_options) {\n"
    "    $name = 'PDO::MYSQL_ATTR_' . $name;\n"
    "    return defined($name) ? $driver_options[constant($name)] ?? null : null;\n"
    "};\n"
    "foreach (['INIT_COMMAND', 'SSL_CA', 'SSL_CAPATH', 'SSL_CERT', 'SSL_KEY', 'SSL_CIPHER']\n"
    "         as $mxh_name) {\n"
    "    mxh_put('driver:' . $mxh_name, $mxh_driver($mxh_name));\n"
    "}\n"
    "mxh_put('skips_verification', !($mxh_driver('SSL_VERIFY_SERVER_CERT') ?? true));\n"
    "if (!empty($driver_options) && !extension_loaded('pdo_mysql')) {\n"
    "    mxh_put('error', 'this php lacks pdo_mysql, which $driver_options need');\n"
    "    exit;\n"
    "}\n"
    "mxh_put('default_socket', ini_get('pdo_mysql.default_socket'));\n"
    "mxh_put('complete', 1);\n";

typedef struct {
    int count;
    const char *paths[MAX_SOURCES];
    int descriptors[1 + MAX_SOURCES]; /* the result's, and then the sources' */
} job_t;

/* Still root only where root owns the site and the file. Its code gets no such rights. */
static bool drop_privileges(void)
{
    const struct passwd *entry = getpwnam("nobody");
    uid_t nobody = entry && entry->pw_uid ? entry->pw_uid : USUAL_NOBODY;

    return geteuid() != 0 || mxh_user_become(nobody, mxh_user_group(nobody));
}

static bool arrange_descriptors(const job_t *job)
{
    const int end = RESULT_FD + 1 + job->count;
    int moved[1 + MAX_SOURCES];

    /* Out of the way first: one may sit where another is to go. */
    for (int i = 0; i <= job->count; i++) {
        moved[i] = fcntl(job->descriptors[i], F_DUPFD, end);
    }
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < end; fd++) {
        if (dup2(fd < RESULT_FD ? null : moved[fd - RESULT_FD], fd) < 0) {
            return false;
        }
    }
    for (int fd = end; fd < MAX_INHERITED_FD; fd++) {
        close(fd);
    }
    return true;
}

static _Noreturn void become_php(const job_t *job, const char *directory)
{
    /* In a session of its own, the file's code cannot reach the caller's terminal. */
    if (setsid() < 0 || !arrange_descriptors(job) || !drop_privileges()
        || (chdir(directory) != 0 && chdir("/") != 0)) {
        _exit(EXIT_NO_USER);
    }
    unsetenv("MXHEADLESS_DB");
    alarm(PATIENCE_SECONDS);
    execlp("php", "php", "-d", "opcache.enable_cli=0", "-r", script, "--", job->paths[0],
           job->paths[1], (char *)NULL);
    _exit(EXIT_NO_PHP);
}

static apr_hash_t *read_values(int result, apr_pool_t *pool)
{
    apr_hash_t *values = apr_hash_make(pool);
    char *text = apr_pcalloc(pool, MAX_RESULT_BYTES + 2);
    ssize_t size = pread(result, text, MAX_RESULT_BYTES, 0);

    for (const char *name = text; name - text < size;) {
        const char *value = name + strlen(name) + 1;

        apr_hash_set(values, name, APR_HASH_KEY_STRING, value);
        name = value + strlen(value) + 1;
    }
    return values;
}

static const char *explain(apr_hash_t *values, int status)
{
    if (*mxh_php_value(values, "error")) {
        return mxh_php_value(values, "error");
    }
    if (WIFSIGNALED(status)) {
        return WTERMSIG(status) == SIGALRM ? "it did not finish in 20 s" : "php was killed";
    }
    switch (WEXITSTATUS(status)) {
    case EXIT_NO_PHP:
        return "php is not on the PATH: install php-cli, or name the database with --db";
    case EXIT_NO_USER:
        return "php cannot be started as nobody";
    default:
        return "it exits early, or has a fatal error";
    }
}

static apr_hash_t *run_job(mxh_cli_t *cli, const job_t *job)
{
    const char *first = job->paths[0], *last = job->paths[job->count - 1];
    const char *directory =
        apr_pstrmemdup(cli->pool, first, (apr_size_t)(strrchr(first, '/') - first));
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        become_php(job, directory);
    }
    /* Where the caller ignores SIGCHLD, the wait ends with ECHILD. */
    if (child < 0 || (waitpid(child, &status, 0) < 0 && errno != ECHILD)) {
        mxh_cli_fail(cli, "cannot run php: %s", strerror(errno));
        return NULL;
    }
    apr_hash_t *values = read_values(job->descriptors[0], cli->pool);
    if (!*mxh_php_value(values, "complete")) {
        mxh_cli_fail(cli, "cannot evaluate %s: %s", last, explain(values, status));
        return NULL;
    }
    return values;
}

static bool add_source(mxh_cli_t *cli, job_t *job, const char *path)
{
    /* As in PHP itself, __FILE__ has no symbolic links in it. */
    char real_path[PATH_MAX];
    int source = realpath(path, real_path) ? open(real_path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
    struct stat file;

    if (source < 0) {
        mxh_cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
        return false;
    }
    job->paths[job->count++] = apr_pstrdup(cli->pool, real_path);
    job->descriptors[job->count] = source;
    return (fstat(source, &file) == 0 && S_ISREG(file.st_mode))
           || mxh_cli_fail(cli, "%s is not a regular file", real_path);
}

apr_hash_t *mxh_php_evaluate(mxh_cli_t *cli, const char *first, const char *second)
{
    /* Not a pipe, which a process left behind by the file could hold open for ever. */
    FILE *result = tmpfile();

    if (!result) {
        mxh_cli_fail(cli, "cannot make a temporary file: %s", strerror(errno));
        return NULL;
    }
    job_t job = {.descriptors = {fileno(result)}};
    bool is_ready = add_source(cli, &job, first) && (!second || add_source(cli, &job, second));
    apr_hash_t *values = is_ready ? run_job(cli, &job) : NULL;

    for (int i = 1; i <= job.count; i++) {
        close(job.descriptors[i]);
    }
    fclose(result);
    return values;
}

const char *mxh_php_value(apr_hash_t *values, const char *name)
{
    const char *value = apr_hash_get(values, name, APR_HASH_KEY_STRING);

    return value ? value : "";
}
