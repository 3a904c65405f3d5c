#include "control/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <apr_strings.h>

#include "base/clock.h"

#define PAUSE_BEFORE_REPEAT MXH_MSEC(10)

static apr_status_t converse(const struct sockaddr_un *address, const json_t *question,
                             mxh_inflow_t *inflow, apr_time_t deadline)
{
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (line < 0) {
        return APR_FROM_OS_ERROR(errno);
    }
    apr_status_t status = connect(line, (const struct sockaddr *)address, sizeof(*address)) == 0
                              ? mxh_wire_send(line, question, MXH_MAX_QUESTION_BYTES, deadline)
                              : APR_FROM_OS_ERROR(errno);
    while (status == APR_SUCCESS
           && (status = mxh_wire_read(line, inflow, MXH_MAX_ANSWER_BYTES)) == APR_EAGAIN) {
        status = mxh_wire_await(line, POLLIN, deadline);
    }
    close(line);
    return status;
}

/* The queue was full, or the other end closed before it had read the whole question, as it does
 * when the socket changes hands. */
static bool went_unheard(apr_status_t status)
{
    return status == APR_EAGAIN || status == APR_EPIPE || status == APR_ECONNRESET;
}

static const char *explain(apr_status_t status, const char *path, apr_pool_t *pool)
{
    if (status == APR_SUCCESS) {
        return "httpd's service ended before it had answered";
    }
    if (status == APR_ENOSPC) {
        return "the question, or its answer, is too long";
    }
    if (status == APR_TIMEUP || went_unheard(status)) {
        return apr_psprintf(pool, "httpd did not answer in time at %s", path);
    }
    return apr_psprintf(pool, "cannot reach httpd at %s: %pm", path, &status);
}

mxh_reply_t mxh_control_ask(const char *directory, json_t *question, apr_interval_time_t patience,
                            apr_pool_t *pool)
{
    apr_time_t deadline = mxh_clock_steady() + patience;
    struct sockaddr_un address;
    mxh_inflow_t inflow = {0};
    apr_status_t status;

    if (!mxh_json_keep(question, pool)) {
        return (mxh_reply_t){.error = "the question is not valid UTF-8"};
    }
    if (!mxh_wire_address(directory, &address)) {
        return (mxh_reply_t){.error = "the state directory's path is too long for a socket",
                             .is_absent = true};
    }
    while (went_unheard(status = converse(&address, question, &inflow, deadline)) && !inflow.size
           && mxh_clock_steady() + PAUSE_BEFORE_REPEAT < deadline) {
        apr_sleep(PAUSE_BEFORE_REPEAT);
    }
    json_t *answer = mxh_wire_take(&inflow, pool);
    if (!answer) {
        return (mxh_reply_t){.error = explain(status, address.sun_path, pool),
                             .is_absent = status == APR_ENOENT || status == APR_ECONNREFUSED};
    }
    const char *error = json_string_value(json_object_get(answer, "error"));
    return (mxh_reply_t){.answer = error ? NULL : answer, .error = error};
}
