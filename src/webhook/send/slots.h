/* What all sites' senders share: the slots for attempts, and the memory for claimed rows. Both go
 * by account first, by site second, and by subscription last. */
#ifndef MXH_SLOTS_H
#define MXH_SLOTS_H

#include <apr_hash.h>

#include "webhook/send/queue.h"

APR_RING_HEAD(mxh_queue_ring_t, mxh_queue_t);

/* What one site, one account or everybody holds. */
typedef struct {
    int in_flight;
    apr_int64_t bytes;
} mxh_load_t;

typedef struct {
    apr_uint64_t id;
    int senders;
    mxh_load_t load;
} mxh_account_load_t;

typedef struct {
    int total;
    mxh_load_t load;
    apr_int64_t rows_left; /* that may still be claimed */
    apr_hash_t *accounts;
    struct mxh_queue_ring_t line; /* the queues with ready rows, longest waiting first */
} mxh_slots_t;

/* `row_limit` is 0 for none. */
void mxh_slots_init(mxh_slots_t *slots, int total, apr_int64_t row_limit, apr_pool_t *pool);

/* An account's load lasts from its first sender's joining to its last one's leaving. */
mxh_account_load_t *mxh_slots_join(mxh_slots_t *slots, apr_uint64_t account);
void mxh_slots_leave(mxh_slots_t *slots, mxh_account_load_t *account);

bool mxh_slots_have_room(const mxh_slots_t *slots, const mxh_account_load_t *account,
                         const mxh_load_t *site, const mxh_queue_t *queue);

/* How many more bytes of large rows the account may claim. */
apr_int64_t mxh_slots_memory(const mxh_slots_t *slots, const mxh_account_load_t *account);

#endif
