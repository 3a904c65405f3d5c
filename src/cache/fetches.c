#include "cache/fetches.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define PATIENCE_SECONDS 30

mxh_fetch_t mxh_fetches_begin(mxh_table_t *fetches, apr_uint64_t key, mxh_holder_t holder)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(fetches, key, holder, now, &slot)) {
        return MXH_FETCH_ALONE;
    }
    pid_t *fetcher = slot.value;
    bool is_under_way = slot.entry->expires > now && mxh_process_exists(*fetcher);
    if (!is_under_way) {
        *fetcher = getpid();
        slot.entry->expires = now + PATIENCE_SECONDS;
    }
    mxh_table_release(&slot);
    return is_under_way ? MXH_FETCH_UNDER_WAY : MXH_FETCH_BEGUN;
}

bool mxh_fetches_has(mxh_table_t *fetches, apr_uint64_t key)
{
    pid_t fetcher;

    return mxh_table_read(fetches, key, mxh_clock_unix(), &fetcher, sizeof(fetcher));
}

void mxh_fetches_end(mxh_table_t *fetches, apr_uint64_t key)
{
    mxh_slot_t slot;

    if (mxh_table_find(fetches, key, mxh_clock_unix(), &slot)) {
        slot.entry->expires = 0;
        mxh_table_release(&slot);
    }
}
