#include "webhook/http/kept_connections.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"

/* However busy they are, or they would never learn that a name has moved. */
#define LIFETIME MXH_SEC(30)

mxh_kept_connections_t *mxh_kept_connections_join(mxh_kept_connections_t **list,
                                                  const mxh_policy_t *policy)
{
    mxh_kept_connections_t *kept = *list;
    apr_time_t now = mxh_clock_steady();

    while (kept && (kept->policy != policy->digest || kept->closes_at <= now)) {
        kept = kept->next;
    }
    if (!kept) {
        kept = mxh_alloc(sizeof(*kept));
        *kept =
            (mxh_kept_connections_t){*list, policy->digest, curl_share_init(), 0, now + LIFETIME};
        if (!kept->share) {
            abort();
        }
        curl_share_setopt(kept->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
        curl_share_setopt(kept->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
        *list = kept;
    }
    kept->users++;
    return kept;
}

void mxh_kept_connections_close(mxh_kept_connections_t **list, apr_time_t now)
{
    while (*list) {
        mxh_kept_connections_t *kept = *list;

        if (kept->users || kept->closes_at > now) {
            list = &kept->next;
            continue;
        }
        *list = kept->next;
        curl_share_cleanup(kept->share);
        free(kept);
    }
}
