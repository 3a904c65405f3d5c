#include "webhook/send/slots.h"

#include <stdlib.h>

#include "base/share.h"

#define MEMORY_BYTES ((apr_int64_t)64 * 1024 * 1024)
#define MEMORY_WEIGHT 3

/* How far an account may go for one more attempt. Receivers that fail or have yet to answer get a
 * second attempt only within 1/8 of what the others leave, unless they are the account's only one,
 * so that hundreds can hang and leave room for a first attempt. The most is 15/16, for a site that
 * has nothing in flight. */
#define DOUBTFUL_WEIGHT (1.0 / 7)
#define FAILING_WEIGHT 3
#define HEALTHY_WEIGHT 5
#define IDLE_QUEUE_WEIGHT 11
#define IDLE_SITE_WEIGHT 15

void mxh_slots_init(mxh_slots_t *slots, int total, apr_int64_t row_limit, apr_pool_t *pool)
{
    *slots = (mxh_slots_t){.total = total,
                           .rows_left = row_limit ? row_limit : APR_INT64_MAX / 2,
                           .accounts = apr_hash_make(pool)};
    APR_RING_INIT(&slots->line, mxh_queue_t, in_line);
}

mxh_account_load_t *mxh_slots_join(mxh_slots_t *slots, apr_uint64_t account)
{
    mxh_account_load_t *load = apr_hash_get(slots->accounts, &account, sizeof(account));

    if (!load) {
        load = mxh_alloc(sizeof(*load));
        load->id = account;
        apr_hash_set(slots->accounts, &load->id, sizeof(load->id), load);
    }
    load->senders++;
    return load;
}

void mxh_slots_leave(mxh_slots_t *slots, mxh_account_load_t *account)
{
    if (--account->senders == 0) {
        apr_hash_set(slots->accounts, &account->id, sizeof(account->id), NULL);
        free(account);
    }
}

static double weight_of(const mxh_load_t *account, const mxh_load_t *site, const mxh_queue_t *queue)
{
    if (!site->in_flight) {
        return IDLE_SITE_WEIGHT;
    }
    if (!queue->in_flight) {
        return queue->health == MXH_FAILING ? FAILING_WEIGHT : IDLE_QUEUE_WEIGHT;
    }
    if (queue->health == MXH_HEALTHY) {
        return HEALTHY_WEIGHT;
    }
    return account->in_flight == queue->in_flight ? FAILING_WEIGHT : DOUBTFUL_WEIGHT;
}

bool mxh_slots_have_room(const mxh_slots_t *slots, const mxh_account_load_t *account,
                         const mxh_load_t *site, const mxh_queue_t *queue)
{
    return mxh_share_allows(account->load.in_flight, slots->total - slots->load.in_flight,
                            weight_of(&account->load, site, queue));
}

apr_int64_t mxh_slots_memory(const mxh_slots_t *slots, const mxh_account_load_t *account)
{
    return mxh_share_room(account->load.bytes, MEMORY_BYTES - slots->load.bytes, MEMORY_WEIGHT);
}
