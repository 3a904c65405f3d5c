#include "webhook/send/queue.h"

#include "base/clock.h"

#define TICK MXH_MSEC(100)
#define MAX_ROWS_AHEAD 256
#define MAX_BYTES_AHEAD ((apr_int64_t)4 * 1024 * 1024)

static void remove_range(mxh_queue_t *queue, int index)
{
    queue->range_count--;
    memmove(&queue->ranges[index], &queue->ranges[index + 1],
            (apr_size_t)(queue->range_count - index) * sizeof(queue->ranges[0]));
}

static apr_int64_t gap_after(const mxh_queue_t *queue, int index)
{
    return queue->ranges[index + 1].first - queue->ranges[index].last;
}

static void merge_near_ranges(mxh_queue_t *queue)
{
    while (queue->range_count > 1) {
        int nearest = 0;

        for (int i = 1; i < queue->range_count - 1; i++) {
            nearest = gap_after(queue, i) < gap_after(queue, nearest) ? i : nearest;
        }
        if (gap_after(queue, nearest) > 1 << MXH_RANGE_BITS
            && queue->range_count <= MXH_MAX_RANGES) {
            return;
        }
        queue->ranges[nearest].last =
            MXH_MAX(queue->ranges[nearest].last, queue->ranges[nearest + 1].last);
        remove_range(queue, nearest + 1);
    }
}

void mxh_queue_add_range(mxh_queue_t *queue, apr_int64_t first, apr_int64_t last)
{
    int place = queue->range_count;

    if (first > last || first < 0) {
        return;
    }
    for (; place > 0 && queue->ranges[place - 1].first > first; place--) {
        queue->ranges[place] = queue->ranges[place - 1];
    }
    queue->ranges[place].first = first;
    queue->ranges[place].last = last;
    queue->range_count++;
    merge_near_ranges(queue);
}

static void advance_tick(mxh_queue_t *queue, apr_time_t now)
{
    apr_int64_t tick = now / TICK;

    if (tick != queue->tick) {
        queue->recently_ended[1] = tick == queue->tick + 1 ? queue->recently_ended[0] : 0;
        queue->recently_ended[0] = 0;
        queue->tick = tick;
    }
}

int mxh_queue_appetite(mxh_queue_t *queue, int concurrency, apr_time_t now)
{
    /* With one slot, rows go in order. Claiming more could overtake some that are then released. */
    if (!queue->range_count || queue->halts || queue->is_draining || now < queue->claim_after
        || queue->bytes >= MAX_BYTES_AHEAD || (concurrency == 1 && queue->ready.count)) {
        return 0;
    }
    advance_tick(queue, now);

    int ahead = MXH_MIN(queue->recently_ended[0] + queue->recently_ended[1], MAX_ROWS_AHEAD);
    int target = concurrency - queue->in_flight + ahead;
    return 2 * queue->ready.count < target ? target - queue->ready.count : 0;
}

mxh_want_t mxh_queue_take_want(mxh_queue_t *queue, int rows)
{
    mxh_want_t want = {
        .range = {queue->subscription, queue->ranges[0].first, queue->ranges[0].last},
        .rows = rows,
        .bytes = MAX_BYTES_AHEAD - queue->bytes,
    };

    remove_range(queue, 0);
    return want;
}

void mxh_queue_note_end(mxh_queue_t *queue, mxh_delivery_t *delivery, apr_time_t now)
{
    advance_tick(queue, now);
    queue->recently_ended[0]++;
    queue->in_flight--;
    queue->bytes -= (apr_int64_t)delivery->bytes;
    queue->is_draining &= queue->in_flight > 0;
    delivery->halts_queue = mxh_delivery_blames_receiver(delivery)
                            && (delivery->retry_after || queue->health == MXH_FAILING);
    queue->halts += delivery->halts_queue;
    queue->health = delivery->outcome == MXH_FAILED ? MXH_FAILING : MXH_HEALTHY;
}
