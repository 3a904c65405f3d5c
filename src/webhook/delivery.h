/* One claimed row of the outbox, from its claim until its outcome is recorded. */
#ifndef MXH_DELIVERY_H
#define MXH_DELIVERY_H

#include <apr_time.h>

#include "base/text.h"
#include "base/util.h"

#define MXH_SITE_REFRESHED "site.refreshed"

#define MXH_MAX_PAYLOAD_BYTES 16777216
#define MXH_MAX_HEADERS_BYTES 4096
#define MXH_ERROR_SIZE 256
#define MXH_ROW_MARK_SIZE 192

typedef enum {
    MXH_UNSENT, /* released without counting an attempt */
    MXH_DELIVERED,
    MXH_FAILED,
    MXH_UNUSABLE /* no later attempt could succeed */
} mxh_outcome_t;

typedef struct mxh_delivery_t {
    struct mxh_delivery_t *next;
    void *owner; /* for whoever sends it */

    apr_int64_t id, subscription;
    char mark[MXH_ROW_MARK_SIZE]; /* tells the row from a later one with its id */
    apr_int64_t attempts;         /* before this one */
    apr_int64_t created_on;
    apr_int64_t due_on;  /* next_attempt_on before the claim, or 0 for NULL */
    apr_int64_t lease;   /* next_attempt_on while it is claimed */
    apr_time_t start_by; /* on the steady clock: a later attempt could outlast the lease */
    enum {
        MXH_ORDINARY,
        MXH_PROBE,     /* the one row that a paused subscription sends */
        MXH_LOST_PROBE /* such a row that has failed for good, and is not claimed */
    } role;
    mxh_span_t event, url, secret, payload; /* each followed by a NUL */
    mxh_span_t headers, former_secret;      /* from its subscription's extras, or empty */
    char *extras;                           /* their memory */
    apr_size_t bytes;

    mxh_outcome_t outcome;
    int status;              /* of the answer, or 0 */
    bool is_guarded;         /* the address guard refused it */
    apr_int64_t retry_after; /* the seconds that the answer asks for, or 0 */
    bool was_connected;
    bool halts_queue, is_judged; /* for the sender, and for the pauses */
    apr_time_t ended_at;         /* on the steady clock */
    char error[MXH_ERROR_SIZE];
} mxh_delivery_t;

typedef struct {
    mxh_delivery_t *first, *last;
    int count;
} mxh_deliveries_t;

/* Copies the texts. The URL loses the blanks around it. */
mxh_delivery_t *mxh_delivery_create(mxh_span_t event, mxh_span_t url, mxh_span_t secret,
                                    mxh_span_t payload);
void mxh_delivery_destroy(mxh_delivery_t *delivery);

/* Copies the texts. Call it at most once, before the delivery's bytes are counted. */
void mxh_delivery_set_extras(mxh_delivery_t *delivery, mxh_span_t headers, mxh_span_t secret,
                             mxh_span_t former_secret);

void mxh_delivery_end(mxh_delivery_t *delivery, mxh_outcome_t outcome, const char *format, ...)
    MXH_PRINTF(3, 4);

/* Whether its outcome leaves the row `failed`. */
bool mxh_delivery_is_given_up(const mxh_delivery_t *delivery, apr_int64_t max_attempts);

/* Whether it failed in a way that may be the receiver's fault, and not the row's. */
bool mxh_delivery_blames_receiver(const mxh_delivery_t *delivery);

/* Whether it failed before the receiver's own code could see it. */
bool mxh_delivery_was_not_taken(const mxh_delivery_t *delivery);

/* The pause after the given number of failed attempts. */
apr_int64_t mxh_delivery_backoff_seconds(apr_int64_t attempts);

/* When a row whose attempt has failed is due again. */
apr_time_t mxh_delivery_retry_at(const mxh_delivery_t *delivery);

void mxh_deliveries_push(mxh_deliveries_t *list, mxh_delivery_t *delivery);
mxh_delivery_t *mxh_deliveries_pop(mxh_deliveries_t *list);
void mxh_deliveries_move(mxh_deliveries_t *to, mxh_deliveries_t *from);
void mxh_deliveries_destroy(mxh_deliveries_t *list);

#endif
