#include "cli/php.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/owner.h"
#include "cli/output.h"

#define RESULT_FD 3
#define MAX_INHERITED_FD 1024
#define MAX_RESULT_BYTES ((apr_size_t)256 * 1024)
#define PATIENCE_SECONDS 20
#define USUAL_NOBODY 65534

enum {
    EXIT_NO_USER = 126,
    EXIT_NO_PHP = 127
};

/* The source arrives on standard input, since nobody may be unable to reach the file. A stream
 * wrapper names the real path, which makes __FILE__ and __DIR__ right. The result is names and
 * values, each ended by a NUL, on a descriptor of its own, where no echo can reach. Only the
 * engine's plain errors are quoted: a syntax error or an exception may show the password. */
static const char script[] =
    "class MxhSource {\n"
    "    public $context;\n"
    "    public static $path;\n"
    "    function stream_open($url, $mode, $options, &$opened) {\n"
    "        $opened = self::$path;\n"
    "        return true;\n"
    "    }\n"
    "    function stream_read($size) { return fread(STDIN, $size); }\n"
    "    function stream_eof() { return feof(STDIN); }\n"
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
    "MxhSource::$path = $argv[1];\n"
    "stream_wrapper_register('mxh', 'MxhSource');\n"
    "if ($argv[2] !== '') {\n"
    "    define('MODX_CORE_PATH', $argv[2]);\n"
    "    define('MODX_CONFIG_KEY', $argv[3] ?: 'config');\n"
    "}\n"
    "try {\n"
    "    require 'mxh://source';\n"
    "} catch (Throwable $e) {\n"
    "    mxh_put('error', (get_class($e) === 'Error' ? $e->getMessage() : get_class($e))\n"
    "        . ' on line ' . $e->getLine() . ' of ' . basename($e->getFile()));\n"
    "    exit;\n"
    "}\n"
    "foreach (['MODX_CORE_PATH', 'MODX_CONFIG_KEY'] as $mxh_name) {\n"
    "    mxh_put($mxh_name, defined($mxh_name) ? constant($mxh_name) : null);\n"
    "}\n"
    "foreach (['database_dsn', 'database_server', 'database_user', 'database_password',\n"
    "          'dbase', 'table_prefix'] as $mxh_name) {\n"
    "    mxh_put($mxh_name, $$mxh_name ?? null);\n"
    "}\n"
    "foreach ((array) ($config_options ?? []) as $mxh_name => $mxh_value) {\n"
    "    mxh_put('option:' . $mxh_name, $mxh_value);\n"
    "}\n"
    "mxh_put('complete', 1);\n";

typedef struct {
    const char *path, *core_path, *config_key;
    int source, result;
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
    /* Out of the way first: either may sit where the other is to go. */
    int source = fcntl(job->source, F_DUPFD, RESULT_FD + 1);
    int result = fcntl(job->result, F_DUPFD, RESULT_FD + 1);
    int null = open("/dev/null", O_WRONLY);

    if (source < 0 || result < 0 || null < 0 || dup2(null, STDOUT_FILENO) < 0
        || dup2(null, STDERR_FILENO) < 0 || dup2(source, STDIN_FILENO) < 0
        || dup2(result, RESULT_FD) < 0) {
        return false;
    }
    for (int fd = RESULT_FD + 1; fd < MAX_INHERITED_FD; fd++) {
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
    execlp("php", "php", "-d", "opcache.enable_cli=0", "-r", script, "--", job->path,
           job->core_path, job->config_key, (char *)NULL);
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
    const char *directory =
        apr_pstrmemdup(cli->pool, job->path, (apr_size_t)(strrchr(job->path, '/') - job->path));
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
    apr_hash_t *values = read_values(job->result, cli->pool);
    if (!*mxh_php_value(values, "complete")) {
        mxh_cli_fail(cli, "cannot evaluate %s: %s", job->path, explain(values, status));
        return NULL;
    }
    return values;
}

static apr_hash_t *evaluate_source(mxh_cli_t *cli, job_t *job)
{
    struct stat file;

    if (fstat(job->source, &file) != 0 || !S_ISREG(file.st_mode)) {
        mxh_cli_fail(cli, "%s is not a regular file", job->path);
        return NULL;
    }
    /* Not a pipe, which a process left behind by the file could hold open for ever. */
    FILE *result = tmpfile();
    if (!result) {
        mxh_cli_fail(cli, "cannot make a temporary file: %s", strerror(errno));
        return NULL;
    }
    job->result = fileno(result);
    apr_hash_t *values = run_job(cli, job);
    fclose(result);
    return values;
}

apr_hash_t *mxh_php_evaluate(mxh_cli_t *cli, const char *path, apr_hash_t *core)
{
    /* As in PHP itself, __FILE__ has no symbolic links in it. */
    char *real_path = realpath(path, NULL);
    job_t job = {
        .path = real_path,
        .core_path = core ? mxh_php_value(core, "MODX_CORE_PATH") : "",
        .config_key = core ? mxh_php_value(core, "MODX_CONFIG_KEY") : "",
        .source = real_path ? open(real_path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1,
    };
    apr_hash_t *values = NULL;

    if (job.source < 0) {
        mxh_cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
    }
    else {
        values = evaluate_source(cli, &job);
        close(job.source);
    }
    free(real_path);
    return values;
}

const char *mxh_php_value(apr_hash_t *values, const char *name)
{
    const char *value = apr_hash_get(values, name, APR_HASH_KEY_STRING);

    return value ? value : "";
}
