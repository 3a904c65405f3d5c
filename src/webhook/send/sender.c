#include "webhook/send/sender.h"

#include <stdlib.h>

#include "base/clock.h"

/* Further subscriptions of a site wait until a sweep finds them again. */
#define MAX_QUEUES 2048

#define MAX_ROWS_PER_CLAIM 2048

/* Outcomes gather this long for one write, unless the site has nothing else in flight. */
#define RECORD_DELAY MXH_MSEC(20)
#define LOCK_RETRY MXH_SEC(1)

void mxh_sender_init(mxh_sender_t *sender, mxh_slots_t *slots, apr_uint64_t account)
{
    *sender = (mxh_sender_t){.slots = slots, .account = mxh_slots_join(slots, account)};
    APR_RING_INIT(&sender->queues, mxh_queue_t, in_sender);
}

void mxh_sender_destroy(mxh_sender_t *sender)
{
    mxh_sender_forget(sender, &sender->ended);
    mxh_slots_leave(sender->slots, sender->account);
}

static void add_load(mxh_sender_t *sender, int in_flight, apr_int64_t bytes)
{
    mxh_load_t *const loads[] = {&sender->load, &sender->account->load, &sender->slots->load};

    for (apr_size_t i = 0; i < MXH_COUNT(loads); i++) {
        loads[i]->in_flight += in_flight;
        loads[i]->bytes += bytes;
    }
}

static mxh_queue_t *find_queue(const mxh_sender_t *sender, apr_int64_t subscription)
{
    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        if (queue->subscription == subscription) {
            return queue;
        }
    }
    return NULL;
}

static mxh_queue_t *queue_of(mxh_sender_t *sender, apr_int64_t subscription)
{
    mxh_queue_t *queue = find_queue(sender, subscription);

    if (queue || sender->queue_count == MAX_QUEUES) {
        return queue;
    }
    queue = mxh_alloc(sizeof(*queue));
    queue->sender = sender;
    queue->subscription = subscription;
    APR_RING_INSERT_HEAD(&sender->queues, queue, mxh_queue_t, in_sender);
    sender->queue_count++;
    return queue;
}

void mxh_sender_add_range(mxh_sender_t *sender, const mxh_range_t *range)
{
    mxh_queue_t *queue = queue_of(sender, range->subscription);

    if (queue) {
        mxh_queue_add_range(queue, range->first, range->last);
    }
}

void mxh_sender_tidy(mxh_sender_t *sender)
{
    bool claims_no_more = !sender->is_open || !sender->slots->rows_left;

    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        queue->range_count = claims_no_more ? 0 : queue->range_count;
        if (mxh_queue_is_empty(queue)) {
            APR_RING_REMOVE(queue, in_sender);
            sender->queue_count--;
            free(queue);
        }
    }
}

static bool has_room(const mxh_queue_t *queue)
{
    const mxh_sender_t *sender = queue->sender;

    return queue->in_flight < sender->concurrency && !queue->halts && !queue->is_draining
           && mxh_slots_have_room(sender->slots, sender->account, &sender->load, queue);
}

static int appetite_of(mxh_queue_t *queue, apr_time_t now)
{
    return queue->in_flight || has_room(queue)
               ? mxh_queue_appetite(queue, queue->sender->concurrency, now)
               : 0;
}

bool mxh_sender_should_claim(mxh_sender_t *sender, apr_time_t now, apr_time_t *next_at)
{
    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        if (mxh_clock_has_come(queue->claim_after, now, next_at) && appetite_of(queue, now) > 0) {
            return true;
        }
    }
    return false;
}

bool mxh_sender_should_record(const mxh_sender_t *sender, apr_time_t now, apr_time_t *next_at)
{
    return sender->ended.count
           && ((!sender->load.in_flight && !sender->is_deferring)
               || mxh_clock_has_come(sender->record_at, now, next_at));
}

/* A queue that claims goes to the back, so that each has its turn where not all fit. */
void mxh_sender_plan_claim(mxh_sender_t *sender, mxh_claim_plan_t *plan, apr_time_t now)
{
    apr_int64_t rows_left = MXH_MIN(sender->slots->rows_left, MAX_ROWS_PER_CLAIM);
    mxh_queue_t *served[MXH_MAX_WANTS];
    int count = 0;

    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        int appetite = count < MXH_MAX_WANTS ? appetite_of(queue, now) : 0;
        int rows = (int)MXH_MIN(appetite, rows_left);

        if (rows > 0) {
            plan->wants[count] = mxh_queue_take_want(queue, rows);
            plan->asked[count] = plan->wants[count].range;
            served[count++] = queue;
            rows_left -= rows;
        }
    }
    for (int i = 0; i < count; i++) {
        APR_RING_REMOVE(served[i], in_sender);
        APR_RING_INSERT_TAIL(&sender->queues, served[i], mxh_queue_t, in_sender);
    }
    plan->count = count;
    plan->room = mxh_slots_memory(sender->slots, sender->account);
}

static void hand_back(mxh_sender_t *sender, mxh_delivery_t *delivery, apr_time_t now)
{
    if (!sender->ended.count || sender->is_deferring) {
        sender->record_at = now + RECORD_DELAY;
        sender->is_deferring = false;
    }
    mxh_deliveries_push(&sender->ended, delivery);
}

static void take_claimed(mxh_sender_t *sender, mxh_delivery_t *claimed)
{
    mxh_queue_t *queue = queue_of(sender, claimed->subscription);

    add_load(sender, 0, (apr_int64_t)claimed->bytes);
    sender->slots->rows_left--;
    if (!queue) {
        hand_back(sender, claimed, 0);
        return;
    }
    if (!queue->ready.count) {
        APR_RING_INSERT_TAIL(&sender->slots->line, queue, mxh_queue_t, in_line);
    }
    claimed->owner = queue;
    queue->health = claimed->role == MXH_ORDINARY ? queue->health : MXH_FAILING;
    queue->bytes += (apr_int64_t)claimed->bytes;
    mxh_deliveries_push(&queue->ready, claimed);
}

void mxh_sender_finish_claim(mxh_sender_t *sender, const mxh_claim_plan_t *plan,
                             mxh_deliveries_t *claimed, apr_time_t now)
{
    for (int i = 0; i < plan->count; i++) {
        const mxh_range_t *left = claimed ? &plan->wants[i].range : &plan->asked[i];
        mxh_queue_t *queue = queue_of(sender, left->subscription);

        mxh_queue_add_range(queue, left->first, left->last);
        queue->claim_after = plan->wants[i].pause ? now + plan->wants[i].pause : 0;
    }
    for (mxh_delivery_t *delivery; claimed && (delivery = mxh_deliveries_pop(claimed));) {
        take_claimed(sender, delivery);
    }
}

/* Its queue may have gone since, and another have taken the place. */
static void end_halt(mxh_sender_t *sender, mxh_delivery_t *delivery)
{
    mxh_queue_t *queue = delivery->halts_queue ? find_queue(sender, delivery->subscription) : NULL;

    if (queue && queue->halts) {
        queue->halts--;
    }
    delivery->halts_queue = false;
}

void mxh_sender_defer(mxh_sender_t *sender, mxh_deliveries_t *deferred, apr_time_t now)
{
    if (deferred->count && !sender->ended.count) {
        sender->record_at = now + LOCK_RETRY;
        sender->is_deferring = true;
    }
    for (mxh_delivery_t *delivery = deferred->first; delivery; delivery = delivery->next) {
        end_halt(sender, delivery);
    }
    mxh_deliveries_move(&sender->ended, deferred);
}

void mxh_sender_forget(mxh_sender_t *sender, mxh_deliveries_t *recorded)
{
    for (mxh_delivery_t *delivery = recorded->first; delivery; delivery = delivery->next) {
        end_halt(sender, delivery);
        add_load(sender, 0, -(apr_int64_t)delivery->bytes);
    }
    mxh_deliveries_destroy(recorded);
}

static void release_ready(mxh_queue_t *queue, apr_time_t now)
{
    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(&queue->ready));) {
        queue->bytes -= (apr_int64_t)delivery->bytes;
        mxh_queue_add_range(queue, delivery->id, delivery->id);
        hand_back(queue->sender, delivery, now);
        queue->sender->slots->rows_left++;
    }
    APR_RING_REMOVE(queue, in_line);
}

void mxh_sender_release(mxh_sender_t *sender, apr_int64_t subscription, apr_time_t now)
{
    mxh_queue_t *queue = find_queue(sender, subscription);

    if (queue && queue->ready.count) {
        release_ready(queue, now);
    }
}

void mxh_sender_drain(mxh_sender_t *sender)
{
    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        queue->is_draining = queue->in_flight > 0;
    }
}

bool mxh_sender_is_draining(const mxh_sender_t *sender)
{
    MXH_RING_EACH (queue, &sender->queues, mxh_queue_t, in_sender) {
        if (queue->is_draining) {
            return true;
        }
    }
    return false;
}

/* A queue that starts an attempt goes to the back of the line. */
mxh_delivery_t *mxh_senders_start_attempt(mxh_slots_t *slots, const mxh_policy_t **policy,
                                          apr_time_t now)
{
    MXH_RING_EACH (queue, &slots->line, mxh_queue_t, in_line) {
        if (!queue->sender->is_open || now >= queue->ready.first->start_by) {
            release_ready(queue, now);
        }
        else if (has_room(queue)) {
            queue->in_flight++;
            add_load(queue->sender, 1, 0);
            APR_RING_REMOVE(queue, in_line);
            if (queue->ready.count > 1) {
                APR_RING_INSERT_TAIL(&slots->line, queue, mxh_queue_t, in_line);
            }
            *policy = &queue->sender->policy;
            return mxh_deliveries_pop(&queue->ready);
        }
    }
    return NULL;
}

void mxh_senders_end_attempt(mxh_delivery_t *delivery, apr_time_t now)
{
    mxh_queue_t *queue = delivery->owner;

    mxh_queue_note_end(queue, delivery, now);
    add_load(queue->sender, -1, 0);
    hand_back(queue->sender, delivery, now);
}
