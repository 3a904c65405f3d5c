/* Messages of one size from any process to whichever reads them. Neither end ever blocks, and
 * sending is safe in a signal handler. */
#ifndef MXH_CHANNEL_H
#define MXH_CHANNEL_H

#include <stdbool.h>

#include <apr_pools.h>

typedef struct {
    int reading, writing;
    apr_size_t message_size; /* at most PIPE_BUF, so that a message is never split */
} mxh_channel_t;

/* It is closed with the pool, by APR's own code, so the pool may outlast the module. */
apr_status_t mxh_channel_open(mxh_channel_t *channel, apr_size_t message_size, apr_pool_t *pool);

/* False where the channel is full, or empty. */
bool mxh_channel_send(const mxh_channel_t *channel, const void *message);
bool mxh_channel_receive(const mxh_channel_t *channel, void *message);

#endif
