#include "webhook/events/watch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "webhook/events/manager.h"

struct mxh_watch_t {
    mxh_manager_t manager;
};

mxh_watch_t *mxh_watch_create(void)
{
    return mxh_alloc(sizeof(mxh_watch_t));
}

void mxh_watch_destroy(mxh_watch_t *watch)
{
    free(watch);
}

bool mxh_watch_step(mxh_watch_t *watch, mxh_db_t *db, const mxh_settings_t *settings,
                    mxh_watch_result_t *result, apr_pool_t *pool)
{
    mxh_manager_t *manager = &watch->manager;
    apr_int64_t repeat_seconds =
        mxh_number(settings, MXH_CACHE_ENABLED) ? mxh_number(settings, MXH_CACHE_TTL) : 0;
    bool has_settled = manager->settled_at && manager->settled_at <= mxh_clock_steady();
    bool succeeded = has_settled ? mxh_manager_advance(manager, db, repeat_seconds, pool)
                                 : manager->settled_at || mxh_manager_peek(manager, db, pool);

    *result = (mxh_watch_result_t){.has_queued = has_settled, .next_at = manager->settled_at};
    return succeeded;
}
