#include "site/strikes.h"

#include "base/util.h"

#define ALLOWED MXH_SEC(40)

/* Look-ups that were under way together can go past what is allowed. */
#define MOST MXH_SEC(60)

bool mxh_strikes_allow(mxh_table_t *strikes, mxh_source_t source, apr_time_t now)
{
    apr_time_t clear_at;

    return !mxh_table_read(strikes, source.key, mxh_clock_unix(), &clear_at, sizeof(clear_at))
           || clear_at - now < ALLOWED;
}

static bool add_below(mxh_table_t *strikes, mxh_source_t source, apr_interval_time_t strike,
                      apr_interval_time_t bound)
{
    apr_uint32_t unix_now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(strikes, source.key, source.holder, unix_now, &slot)) {
        return false;
    }
    apr_time_t *clear_at = slot.value, now = mxh_clock_steady();
    apr_interval_time_t held = MXH_MAX(*clear_at - now, 0);
    bool is_added = held < bound;

    if (is_added) {
        held = MXH_MIN(MXH_MAX(held + strike, 0), MOST);
        *clear_at = now + held;
        /* A full table keeps the worst sources. */
        slot.entry->weight = (apr_uint32_t)apr_time_sec(held);
        slot.entry->expires = unix_now + slot.entry->weight + 2;
    }
    mxh_table_release(&slot);
    return is_added;
}

void mxh_strikes_add(mxh_table_t *strikes, mxh_source_t source, apr_interval_time_t strike)
{
    add_below(strikes, source, strike, APR_INT64_MAX);
}

bool mxh_strikes_pledge(mxh_table_t *strikes, mxh_source_t source, apr_interval_time_t strike)
{
    return add_below(strikes, source, strike, ALLOWED);
}

void mxh_strikes_forgive(mxh_table_t *strikes, const mxh_address_t *address, apr_uint64_t database)
{
    mxh_slot_t slot;

    for (int is_of_cookies = 0; is_of_cookies <= 1; is_of_cookies++) {
        if (mxh_table_find(strikes, mxh_source_key(address, database, is_of_cookies),
                           mxh_clock_unix(), &slot)) {
            slot.entry->expires = 0;
            mxh_table_release(&slot);
        }
    }
}
