#include "base/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <apr_portable.h>

/* The most that Linux gives an ordinary user. With less, senders try again sooner. */
#define CAPACITY_BYTES (1024 * 1024)

apr_status_t mxh_channel_open(mxh_channel_t *channel, apr_size_t message_size, apr_pool_t *pool)
{
    apr_file_t *owner;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return APR_FROM_OS_ERROR(errno);
    }
    fcntl(ends[1], F_SETPIPE_SZ, CAPACITY_BYTES);
    apr_os_pipe_put_ex(&owner, &ends[0], true, pool);
    apr_os_pipe_put_ex(&owner, &ends[1], true, pool);
    *channel = (mxh_channel_t){ends[0], ends[1], message_size};
    return APR_SUCCESS;
}

bool mxh_channel_send(const mxh_channel_t *channel, const void *message)
{
    return write(channel->writing, message, channel->message_size) > 0;
}

bool mxh_channel_receive(const mxh_channel_t *channel, void *message)
{
    return read(channel->reading, message, channel->message_size) == (ssize_t)channel->message_size;
}
