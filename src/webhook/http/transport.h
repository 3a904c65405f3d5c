/* Sends deliveries through one libcurl multi handle. Call curl_global_init first. One thread uses
 * a transport; only mxh_transport_wake may come from another. */
#ifndef MXH_TRANSPORT_H
#define MXH_TRANSPORT_H

#include <curl/curl.h>

#include "webhook/delivery.h"
#include "webhook/http/policy.h"

typedef struct mxh_transport_t mxh_transport_t;

mxh_transport_t *mxh_transport_create(int max_connections);

/* Abort first. */
void mxh_transport_destroy(mxh_transport_t *transport);

/* Begins an attempt. The delivery comes back from mxh_transport_take, even if it is refused. */
void mxh_transport_send(mxh_transport_t *transport, mxh_delivery_t *delivery,
                        const mxh_policy_t *policy);

/* Waits until an attempt or one of `descriptors` needs attention, and moves the attempts on. */
void mxh_transport_poll(mxh_transport_t *transport, struct curl_waitfd *descriptors, int count,
                        apr_interval_time_t max_wait);
void mxh_transport_wake(mxh_transport_t *transport);

/* The next delivery whose attempt has ended, or NULL. Its `error` holds the start of the answer,
 * after a success too. */
mxh_delivery_t *mxh_transport_take(mxh_transport_t *transport);

/* Ends every attempt now. Those with no answer yet come back unsent. */
void mxh_transport_abort(mxh_transport_t *transport);

#endif
