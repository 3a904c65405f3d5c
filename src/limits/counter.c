#include "limits/counter.h"

#include "base/util.h"

#define BLOCKED 0x80000000U
#define RECHECK_SECONDS 10
#define MAX_SETTLED 0xffffffU

/* One word, or the table would drop the entry of a writer that is killed. */
typedef struct {
    apr_uint32_t settled : 24;   /* a lower bound, so it may stop short */
    apr_uint32_t checked_at : 8; /* the low bits of the time */
} value_t;

_Static_assert(sizeof(value_t) == MXH_COUNTER_VALUE_SIZE, "the table is made for this size");

/* Each write below is one word, and leaves a valid entry if the writer is killed after it. */

static apr_uint32_t count_of(const mxh_entry_t *entry)
{
    return entry->weight & ~BLOCKED;
}

mxh_tally_t mxh_counter_take(mxh_table_t *table, const mxh_bucket_t *bucket, apr_uint32_t now)
{
    mxh_tally_t tally = {.admitted = true, .count = 1, .reset = now + bucket->window};
    mxh_slot_t slot;

    if (!mxh_table_claim(table, bucket->key, bucket->holder, now, &slot)) {
        return tally;
    }
    mxh_entry_t *entry = slot.entry;
    value_t *value = slot.value;

    /* Where the clock has stepped back, the count stays for one more window. */
    if (!entry->expires || entry->expires > tally.reset + MXH_CLOCK_SLACK) {
        entry->expires = tally.reset;
    }
    tally.admitted = count_of(entry) < bucket->limit;
    tally.newly_blocked = !tally.admitted && !(entry->weight & BLOCKED);
    entry->weight = tally.admitted ? count_of(entry) + 1 : entry->weight | BLOCKED;
    tally.count = count_of(entry);
    tally.reset = MXH_MIN(entry->expires, tally.reset);
    tally.settled = value->settled;
    tally.is_due = !value->settled || (apr_byte_t)(now - value->checked_at) >= RECHECK_SECONDS;
    if (tally.is_due) {
        value->checked_at = (apr_byte_t)now;
    }
    mxh_table_release(&slot);
    return tally;
}

bool mxh_counter_is_spent(mxh_table_t *table, const mxh_bucket_t *bucket, apr_uint32_t now)
{
    mxh_slot_t slot;

    if (!mxh_table_find(table, bucket->key, now, &slot)) {
        return false;
    }
    bool is_spent = count_of(slot.entry) >= bucket->limit;
    mxh_table_release(&slot);
    return is_spent;
}

apr_size_t mxh_counter_census(const mxh_table_t *table, apr_uint32_t now, apr_uint32_t *blocked,
                              apr_size_t sites)
{
    apr_size_t count, open = 0;
    const mxh_entry_t *entries = mxh_table_entries(table, &count);

    for (apr_size_t i = 0; i < count; i++) {
        mxh_entry_t entry = entries[i];

        open += entry.expires > now;
        if (entry.expires > now && entry.weight & BLOCKED && entry.holder.site < sites) {
            blocked[entry.holder.site]++;
        }
    }
    return open;
}

static void take_over(const mxh_slot_t *slot, const mxh_bucket_t *bucket, mxh_tally_t *tally)
{
    const apr_uint32_t count = MXH_MIN(tally->count, bucket->limit);
    mxh_entry_t *entry = slot->entry;
    value_t *value = slot->value;

    /* A host whose clock is ahead has opened the next window. */
    if (tally->reset >= (apr_uint64_t)entry->expires + bucket->window) {
        entry->weight = value->settled = 0;
    }
    apr_uint32_t blocked = tally->admitted ? entry->weight & BLOCKED : BLOCKED;

    tally->newly_blocked |= !tally->admitted && !(entry->weight & BLOCKED);
    entry->expires = tally->reset;
    entry->weight = MXH_MAX(count_of(entry), count) | blocked;
    value->settled = MXH_MIN(MXH_MAX(count, value->settled), MAX_SETTLED);
}

void mxh_counter_settle(mxh_table_t *table, const mxh_bucket_t *bucket, mxh_tally_t *tally,
                        apr_uint32_t now)
{
    mxh_slot_t slot;

    /* A window that ended meanwhile, here or on another host, must not replace the next. */
    if (tally->reset > now && mxh_table_claim(table, bucket->key, bucket->holder, now, &slot)) {
        if (slot.entry->expires < (apr_uint64_t)tally->reset + bucket->window) {
            take_over(&slot, bucket, tally);
        }
        mxh_table_release(&slot);
    }
    tally->reset = MXH_MIN(tally->reset, now + bucket->window);
}
