/* Shares the slots for attempts among subscriptions and sites. */
#include "service/sites.h"

#include <stdlib.h>

#include "base/clock.h"

/* Further subscriptions of a site wait until a sweep finds them again. */
#define MAX_QUEUES_PER_SITE 2048

/* Outcomes gather this long for one write, unless the site has nothing else in flight. */
#define RECORD_DELAY MXH_MSEC(20)

mxh_queue_t *mxh_site_queue(mxh_site_t *site, apr_int64_t subscription)
{
    MXH_RING_EACH (queue, &site->queues, mxh_queue_t, in_site) {
        if (queue->subscription == subscription) {
            return queue;
        }
    }
    if (site->queue_count == MAX_QUEUES_PER_SITE) {
        return NULL;
    }
    mxh_queue_t *queue = mxh_alloc(sizeof(*queue));
    queue->site = site;
    queue->subscription = subscription;
    APR_RING_INSERT_HEAD(&site->queues, queue, mxh_queue_t, in_site);
    site->queue_count++;
    return queue;
}

void mxh_site_drop_empty_queues(mxh_site_t *site)
{
    bool claims_no_more = site->is_retiring || !site->source.sends || !site->sender->rows_left;

    MXH_RING_EACH (queue, &site->queues, mxh_queue_t, in_site) {
        queue->range_count = claims_no_more ? 0 : queue->range_count;
        if (mxh_queue_is_empty(queue)) {
            APR_RING_REMOVE(queue, in_site);
            site->queue_count--;
            free(queue);
        }
    }
}

/* The last slots are held back, in sixteenths: from receivers that fail or have yet to answer four,
 * from healthy ones three, and from a subscription with nothing in flight two. Those are for sites
 * with nothing in flight. */
bool mxh_slots_have_room(const mxh_queue_t *queue)
{
    const mxh_site_t *site = queue->site;
    int total = site->sender->options.total_concurrency;
    int reserved = 0;

    if (site->in_flight && (queue->in_flight || queue->health == MXH_FAILING)) {
        reserved = (total * (queue->health == MXH_HEALTHY ? 3 : 4) + 15) / 16;
    }
    else if (site->in_flight) {
        reserved = total * 2 / 16;
    }
    return queue->in_flight < site->source.concurrency
           && site->sender->in_flight < total - reserved;
}

static void hand_back(mxh_site_t *site, mxh_delivery_t *delivery, apr_time_t now)
{
    if (!site->ended.count) {
        site->record_at = now + RECORD_DELAY;
    }
    mxh_deliveries_push(&site->ended, delivery);
}

void mxh_slots_accept(mxh_site_t *site, mxh_delivery_t *claimed)
{
    mxh_queue_t *queue = mxh_site_queue(site, claimed->subscription);

    if (!queue) {
        hand_back(site, claimed, 0);
        return;
    }
    if (!queue->ready.count) {
        APR_RING_INSERT_TAIL(&site->sender->line, queue, mxh_queue_t, in_line);
    }
    claimed->owner = queue;
    queue->bytes += (apr_int64_t)claimed->bytes;
    mxh_deliveries_push(&queue->ready, claimed);
}

static void release_ready(mxh_queue_t *queue, apr_time_t now)
{
    mxh_sender_t *sender = queue->site->sender;

    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(&queue->ready));) {
        queue->bytes -= (apr_int64_t)delivery->bytes;
        mxh_queue_add_range(queue, delivery->id, delivery->id);
        hand_back(queue->site, delivery, now);
        sender->rows_left++;
    }
    APR_RING_REMOVE(queue, in_line);
}

static void start_attempt(mxh_queue_t *queue)
{
    mxh_site_t *site = queue->site;
    mxh_sender_t *sender = site->sender;

    queue->in_flight++;
    site->in_flight++;
    sender->in_flight++;
    mxh_transport_send(sender->transport, mxh_deliveries_pop(&queue->ready), &site->source.policy);
    APR_RING_REMOVE(queue, in_line);
    if (queue->ready.count) {
        APR_RING_INSERT_TAIL(&sender->line, queue, mxh_queue_t, in_line);
    }
}

/* A queue that starts an attempt goes to the back of the line. */
void mxh_slots_fill(mxh_sender_t *sender, apr_time_t now)
{
    for (bool started = true; started;) {
        started = false;
        MXH_RING_EACH (queue, &sender->line, mxh_queue_t, in_line) {
            apr_time_t start_by = queue->ready.first->start_by;

            if (queue->site->is_retiring || now >= start_by) {
                release_ready(queue, now);
            }
            else if (mxh_slots_have_room(queue)) {
                start_attempt(queue);
                started = true;
            }
            else {
                sender->next_step_at = MXH_MIN(sender->next_step_at, start_by);
            }
        }
    }
}

void mxh_slots_collect(mxh_sender_t *sender, apr_time_t now)
{
    for (mxh_delivery_t *delivery; (delivery = mxh_transport_take(sender->transport));) {
        mxh_queue_t *queue = delivery->owner;

        mxh_queue_note_end(queue, delivery, now);
        queue->site->in_flight--;
        sender->in_flight--;
        hand_back(queue->site, delivery, now);
    }
}
