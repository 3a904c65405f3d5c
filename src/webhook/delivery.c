#include "webhook/delivery.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mask.h"

#define FIRST_BACKOFF_SECONDS 30
#define MAX_BACKOFF_SECONDS 3600

static mxh_span_t append(char **end, mxh_span_t text)
{
    mxh_span_t copy = {*end, text.size};

    if (text.size) {
        memcpy(*end, text.data, text.size);
    }
    *end += text.size + 1;
    return copy;
}

mxh_delivery_t *mxh_delivery_create(mxh_span_t event, mxh_span_t url, mxh_span_t secret,
                                    mxh_span_t payload)
{
    apr_size_t bytes =
        sizeof(mxh_delivery_t) + event.size + url.size + secret.size + payload.size + 4;
    mxh_delivery_t *delivery = mxh_alloc(bytes);
    char *end = (char *)(delivery + 1);

    delivery->event = append(&end, event);
    delivery->url = append(&end, mxh_span_trim(url));
    delivery->secret = append(&end, secret);
    delivery->payload = append(&end, payload);
    delivery->bytes = bytes;
    return delivery;
}

void mxh_delivery_destroy(mxh_delivery_t *delivery)
{
    free(delivery->extras);
    free(delivery);
}

void mxh_delivery_set_extras(mxh_delivery_t *delivery, mxh_span_t headers, mxh_span_t secret,
                             mxh_span_t former_secret)
{
    apr_size_t bytes = headers.size + secret.size + former_secret.size + 3;
    char *end = delivery->extras = mxh_alloc(bytes);

    delivery->headers = append(&end, headers);
    delivery->secret = append(&end, secret);
    delivery->former_secret = append(&end, former_secret);
    delivery->bytes += bytes;
}

void mxh_delivery_end(mxh_delivery_t *delivery, mxh_outcome_t outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    mxh_mask_format(delivery->error, sizeof(delivery->error), format, arguments);
    va_end(arguments);
    delivery->outcome = outcome;
    delivery->ended_at = mxh_clock_steady();
}

bool mxh_delivery_is_given_up(const mxh_delivery_t *delivery, apr_int64_t max_attempts)
{
    return delivery->role != MXH_LOST_PROBE
           && (delivery->outcome == MXH_UNUSABLE
               || (delivery->outcome == MXH_FAILED && delivery->attempts >= max_attempts - 1));
}

/* A 400 or a 500 can be either: receivers answer so to a signature that they cannot check. */
bool mxh_delivery_blames_receiver(const mxh_delivery_t *delivery)
{
    return delivery->outcome == MXH_FAILED
           && (delivery->retry_after || (delivery->status != 413 && delivery->status != 422));
}

bool mxh_delivery_was_not_taken(const mxh_delivery_t *delivery)
{
    int status = delivery->status;

    return delivery->outcome == MXH_FAILED
           && (status ? status == 429 || status == 502 || status == 503 : !delivery->was_connected);
}

apr_int64_t mxh_delivery_backoff_seconds(apr_int64_t attempts)
{
    apr_int64_t pause = FIRST_BACKOFF_SECONDS;

    while (--attempts > 0 && pause < MAX_BACKOFF_SECONDS) {
        pause *= 2;
    }
    return MXH_MIN(pause, MAX_BACKOFF_SECONDS);
}

apr_time_t mxh_delivery_retry_at(const mxh_delivery_t *delivery)
{
    return delivery->ended_at + MXH_SEC(mxh_delivery_backoff_seconds(delivery->attempts + 1));
}

void mxh_deliveries_push(mxh_deliveries_t *list, mxh_delivery_t *delivery)
{
    delivery->next = NULL;
    mxh_deliveries_move(list, &(mxh_deliveries_t){delivery, delivery, 1});
}

mxh_delivery_t *mxh_deliveries_pop(mxh_deliveries_t *list)
{
    mxh_delivery_t *first = list->first;

    if (first) {
        list->first = first->next;
        list->count--;
    }
    return first;
}

void mxh_deliveries_move(mxh_deliveries_t *to, mxh_deliveries_t *from)
{
    if (from->first) {
        *(to->first ? &to->last->next : &to->first) = from->first;
        to->last = from->last;
        to->count += from->count;
        *from = (mxh_deliveries_t){0};
    }
}

void mxh_deliveries_destroy(mxh_deliveries_t *list)
{
    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(list));) {
        mxh_delivery_destroy(delivery);
    }
}
