#include "httpd/console/figures.h"

#include <apr_strings.h>

#include "base/digest.h"
#include "httpd/host/memory.h"

/* An outbox that the sender has not reported on for this long has left it. */
#define OUTBOX_LIFETIME_SECONDS 3600

#define MARK_SIZE sizeof(" #4294967295")

mxh_site_figures_t *mxh_figures_find_site(apr_uint64_t site)
{
    return mxh_table_peek(mxh_shared->tables[MXH_TABLE_SITES], site);
}

mxh_site_figures_t *mxh_figures_add_site(apr_uint64_t site, const char *name)
{
    static mxh_site_figures_t unseen;
    mxh_slot_t slot;

    if (!mxh_table_claim(mxh_shared->tables[MXH_TABLE_SITES], site, 0, &slot)) {
        return &unseen;
    }
    mxh_site_figures_t *figures = slot.value;
    if (!slot.entry->expires) {
        mxh_text_clean(figures->name, sizeof(figures->name) - MARK_SIZE, mxh_span(name));
        /* Names that were cut or cleaned could coincide. */
        if (strcmp(figures->name, name) != 0) {
            apr_snprintf(figures->name + strlen(figures->name), MARK_SIZE, " #%u",
                         ++mxh_shared->altered_names);
        }
        /* The newest gives way, so that a tenant who invents prefixes displaces only those. */
        slot.entry->weight = APR_UINT32_MAX - mxh_clock_unix();
        atomic_thread_fence(memory_order_release);
        slot.entry->expires = MXH_NEVER;
    }
    mxh_table_release(&slot);
    return figures;
}

bool mxh_figures_note_proxy(mxh_site_figures_t *figures, const mxh_address_t *proxy)
{
    figures->untrusted_proxy = *proxy;
    return !atomic_exchange(&figures->has_untrusted_proxy, true);
}

void mxh_figures_note_blocked(apr_uint64_t bucket, const mxh_request_t *state, const char *identity,
                              const mxh_address_t *client)
{
    mxh_slot_t slot;

    if (mxh_table_claim(mxh_shared->tables[MXH_TABLE_BLOCKED], bucket, mxh_clock_unix(), &slot)) {
        mxh_blocked_t *blocked = slot.value;

        *blocked = (mxh_blocked_t){state->site, *client, state->limit, state->reset, ""};
        mxh_text_clean(blocked->identity, sizeof(blocked->identity), mxh_span(identity));
        slot.entry->expires = state->reset;
        mxh_table_release(&slot);
    }
}

static mxh_outbox_figures_t *lock_outbox(const mxh_source_t *source, mxh_slot_t *slot)
{
    apr_uint32_t now = mxh_clock_unix();

    if (!mxh_table_claim(mxh_shared->tables[MXH_TABLE_OUTBOXES],
                         mxh_digest(source->name, strlen(source->name)), now, slot)) {
        return NULL;
    }
    mxh_outbox_figures_t *figures = slot->value;
    if (!slot->entry->expires) {
        memcpy(figures->name, source->name, sizeof(figures->name));
    }
    figures->database = source->database.digest;
    slot->entry->expires = now + OUTBOX_LIFETIME_SECONDS;
    slot->entry->weight = now;
    return figures;
}

/* A repeat of the newest only renews its time. */
static void add_error(mxh_outbox_figures_t *figures, const char *subject, const char *error)
{
    mxh_recent_error_t recent = {.time = mxh_clock_unix()};
    char line[2 * MXH_ERROR_SIZE];

    apr_snprintf(line, sizeof(line), "%s: %s", subject, error);
    mxh_text_clean(recent.text, sizeof(recent.text), mxh_span(line));
    if (strcmp(recent.text, figures->errors[0].text) != 0) {
        memmove(figures->errors + 1, figures->errors, sizeof(figures->errors) - sizeof(recent));
    }
    figures->errors[0] = recent;
}

static void on_attempt(void *baton, const mxh_source_t *source, const mxh_delivery_t *delivery,
                       bool given_up)
{
    mxh_slot_t slot;
    mxh_outbox_figures_t *figures = lock_outbox(source, &slot);

    (void)baton;
    if (!figures) {
        return;
    }
    if (delivery->outcome == MXH_DELIVERED) {
        /* A row that was queued for later is not late until then. */
        apr_int64_t since =
            MXH_MAX(delivery->created_on, delivery->attempts ? 0 : delivery->due_on);

        figures->delivered++;
        figures->delay_seconds += MXH_MAX(apr_time_sec(delivery->ended_at) - MXH_MAX(since, 0), 0);
    }
    else {
        char subject[48];

        *(given_up ? &figures->failed : &figures->retried) += 1;
        apr_snprintf(subject, sizeof(subject), "subscription %" APR_INT64_T_FMT,
                     delivery->subscription);
        add_error(figures, subject, delivery->error);
    }
    mxh_table_release(&slot);
}

static void on_backlog(void *baton, const mxh_source_t *source, const mxh_scan_t *backlog)
{
    mxh_slot_t slot;
    mxh_outbox_figures_t *figures = lock_outbox(source, &slot);

    (void)baton;
    if (figures) {
        figures->pending = backlog->pending;
        figures->oldest_on = backlog->oldest_on;
        mxh_table_release(&slot);
    }
}

static void on_trouble(void *baton, const mxh_source_t *source, const char *error, bool stalls)
{
    mxh_slot_t slot;
    mxh_outbox_figures_t *figures = lock_outbox(source, &slot);

    (void)baton;
    if (figures) {
        figures->database_errors++;
        add_error(figures, stalls ? "database" : "manager events", error);
        mxh_table_release(&slot);
    }
}

void mxh_figures_observe_sender(mxh_sender_options_t *options)
{
    options->on_attempt = on_attempt;
    options->on_backlog = on_backlog;
    options->on_trouble = on_trouble;
}
