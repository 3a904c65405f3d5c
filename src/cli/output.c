#include "cli/output.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mask.h"

#define LINE_SIZE 16384
#define PROGRESS_INTERVAL MXH_MSEC(250)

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

const char *mxh_output_mask(const char *text, apr_pool_t *pool)
{
    apr_size_t capacity = MXH_MASKED_SIZE(strlen(text));
    char *masked = apr_palloc(pool, capacity);

    mxh_mask_urls(masked, capacity, text);
    return masked;
}
