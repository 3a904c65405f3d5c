#include "cli/output.h"

#include <stdlib.h>
#include <unistd.h>

#include <apr_cstr.h>

#include "base/clock.h"

#define LINE_SIZE 16384
#define PROGRESS_INTERVAL MXH_MSEC(250)
#define MASK "***"

static apr_time_t progress_due_at;
static bool progress_is_shown;

void mxh_progress_show(const char *what, apr_int64_t count)
{
    apr_time_t now = mxh_clock_steady();

    if (now < progress_due_at) {
        return;
    }
    if (progress_due_at && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%s: " MXH_ID, what, count);
        progress_is_shown = true;
    }
    progress_due_at = now + PROGRESS_INTERVAL;
}

void mxh_progress_end(void)
{
    if (progress_is_shown) {
        fputs("\r\033[K", stderr);
        progress_is_shown = false;
    }
}

static MXH_PRINTF(3, 0) void print_line(FILE *out, const char *lead, const char *format,
                                        va_list arguments)
{
    char raw[LINE_SIZE], line[LINE_SIZE];

    apr_vsnprintf(raw, sizeof(raw), format, arguments);
    mxh_text_clean(line, sizeof(line), mxh_span(raw));
    mxh_progress_end();
    fprintf(out, "%s%s\n", lead, line);
}

static MXH_PRINTF(1, 0) void print_message(const char *format, va_list arguments)
{
    /* Keeps the order where both streams go to one file. */
    fflush(stdout);
    print_line(stderr, "mxheadless: ", format, arguments);
}

void mxh_cli_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void mxh_cli_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

bool mxh_cli_fail(mxh_cli_t *cli, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    cli->status = EXIT_FAILURE;
    return false;
}

bool mxh_cli_misuse(mxh_cli_t *cli, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'mxheadless %s%s--help'.\n", cli->command ? cli->command->name : "",
            cli->command ? " " : "");
    cli->status = MXH_EXIT_USAGE;
    return false;
}

bool mxh_cli_fail_db(mxh_cli_t *cli)
{
    return mxh_cli_fail(cli, "database: %s", mxh_db_error(cli->db));
}

const char *mxh_output_clean(mxh_span_t text, apr_pool_t *pool)
{
    char *clean = apr_palloc(pool, text.size + 1);

    mxh_text_clean(clean, text.size + 1, text);
    return clean;
}

bool mxh_output_is_clean(const char *text, apr_pool_t *pool)
{
    return strcmp(mxh_output_clean(mxh_span(text), pool), text) == 0;
}

static bool names_a_secret(mxh_span_t name)
{
    static const char *const signs[] = {"secret", "token", "key", "pass", "auth", "sig"};

    for (; name.size; name = mxh_span_after(name, 1)) {
        for (apr_size_t i = 0; i < MXH_COUNT(signs); i++) {
            apr_size_t size = strlen(signs[i]);

            if (size <= name.size && apr_cstr_casecmpn(name.data, signs[i], size) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* The secret that the punctuation at `at` introduces. It is empty where there is none. */
static mxh_span_t find_secret(const char *at)
{
    if (strncmp(at, "://", 3) == 0) {
        mxh_span_t login = {at + 3, strcspn(at + 3, "/?# ")};

        while (login.size && login.data[login.size] != '@') {
            login.size--;
        }
        return login;
    }
    if (*at == '?' || *at == '&') {
        mxh_span_t name = {at + 1, strcspn(at + 1, "=?&# ")};
        const char *value = name.data + name.size + 1;

        if (name.data[name.size] == '=' && names_a_secret(name)) {
            return (mxh_span_t){value, strcspn(value, "&# ")};
        }
    }
    return (mxh_span_t){at, 0};
}

const char *mxh_output_mask(const char *text, apr_pool_t *pool)
{
    /* A secret takes two bytes or more with what introduces it, and grows by two at most. */
    char *masked = apr_palloc(pool, 2 * strlen(text) + 1), *end = masked;

    while (*text) {
        mxh_span_t secret = find_secret(text);

        if (secret.size) {
            memcpy(end, text, (apr_size_t)(secret.data - text));
            end = apr_cpystrn(end + (secret.data - text), MASK, sizeof(MASK));
            text = secret.data + secret.size;
        }
        else {
            *end++ = *text++;
        }
    }
    *end = '\0';
    return masked;
}

const char *mxh_output_deliveries(apr_int64_t count, apr_pool_t *pool)
{
    return apr_psprintf(pool, MXH_ID " %s", count, count == 1 ? "delivery" : "deliveries");
}
