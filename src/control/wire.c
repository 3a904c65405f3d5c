#include "control/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include <openssl/crypto.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"

#define FIRST_CAPACITY 4096

bool mxh_wire_address(const char *directory, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return snprintf(address->sun_path, sizeof(address->sun_path), "%s/" MXH_SOCKET_NAME, directory)
           < (int)sizeof(address->sun_path);
}

/* A question may hold a cookie, and an answer a secret. */
void mxh_wire_discard(mxh_inflow_t *inflow)
{
    if (inflow->data) {
        OPENSSL_cleanse(inflow->data, inflow->size);
    }
    free(inflow->data);
    *inflow = (mxh_inflow_t){0};
}

static void grow(mxh_inflow_t *inflow, apr_size_t most)
{
    apr_size_t capacity = MXH_MIN(MXH_MAX(4 * inflow->capacity, FIRST_CAPACITY), most);
    mxh_inflow_t grown = {mxh_alloc(capacity), inflow->size, capacity};

    if (inflow->data) {
        memcpy(grown.data, inflow->data, inflow->size);
    }
    mxh_wire_discard(inflow);
    *inflow = grown;
}

apr_status_t mxh_wire_read(int socket, mxh_inflow_t *inflow, apr_size_t most)
{
    while (inflow->size <= most) {
        if (inflow->size == inflow->capacity) {
            grow(inflow, most + 1);
        }
        ssize_t got = recv(socket, inflow->data + inflow->size, inflow->capacity - inflow->size,
                           MSG_DONTWAIT);
        if (got <= 0) {
            return got ? APR_FROM_OS_ERROR(errno) : APR_SUCCESS;
        }
        inflow->size += (apr_size_t)got;
    }
    return APR_ENOSPC;
}

json_t *mxh_wire_take(mxh_inflow_t *inflow, apr_pool_t *pool)
{
    json_t *message = mxh_json_keep(json_loadb(inflow->data, inflow->size, 0, NULL), pool);

    mxh_wire_discard(inflow);
    return json_is_object(message) ? message : NULL;
}

apr_status_t mxh_wire_await(int socket, short events, apr_time_t deadline)
{
    for (apr_interval_time_t left; (left = deadline - mxh_clock_steady()) > 0;) {
        if (poll(&(struct pollfd){socket, events, 0}, 1, (int)apr_time_as_msec(left) + 1) > 0) {
            return APR_SUCCESS;
        }
    }
    return APR_TIMEUP;
}

apr_status_t mxh_wire_send(int socket, const json_t *message, apr_size_t most, apr_time_t deadline)
{
    apr_size_t size = json_dumpb(message, NULL, 0, JSON_COMPACT);
    apr_status_t status = APR_SUCCESS;

    if (!size || size > most) {
        return size ? APR_ENOSPC : APR_EINVAL;
    }
    mxh_inflow_t text = {mxh_alloc(size), size, size};
    json_dumpb(message, text.data, size, JSON_COMPACT);
    for (apr_size_t done = 0; status == APR_SUCCESS && done < size;) {
        ssize_t sent = send(socket, text.data + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent >= 0) {
            done += (apr_size_t)sent;
        }
        else {
            status = errno == EAGAIN ? mxh_wire_await(socket, POLLOUT, deadline)
                                     : APR_FROM_OS_ERROR(errno);
        }
    }
    mxh_wire_discard(&text);
    shutdown(socket, SHUT_WR);
    return status;
}

static apr_status_t release(void *value)
{
    json_decref(value);
    return APR_SUCCESS;
}

json_t *mxh_json_keep(json_t *value, apr_pool_t *pool)
{
    apr_pool_cleanup_register(pool, value, release, apr_pool_cleanup_null);
    return value;
}

json_t *mxh_json_line(const char *text)
{
    apr_size_t capacity = 3 * strlen(text) + 1;
    char *clean = mxh_alloc(capacity);

    mxh_text_clean(clean, capacity, mxh_span(text));

    json_t *line = json_string(clean);
    free(clean);
    return line;
}

const char *mxh_json_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}
