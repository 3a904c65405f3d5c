/* How something scarce is shared. */
#ifndef MXH_SHARE_H
#define MXH_SHARE_H

#include "base/util.h"

/* Whoever holds some may take one more while that is less than `weight` times what is unused. So
 * one holder alone gets weight / (1 + weight) of the whole, the next the same part of the rest, and
 * one who holds nothing is refused only when nothing is left. */
static inline bool mxh_share_allows(apr_int64_t held, apr_int64_t unused, double weight)
{
    return (double)held < weight * (double)unused;
}

/* How much more the rule allows. */
static inline apr_int64_t mxh_share_room(apr_int64_t held, apr_int64_t unused, double weight)
{
    return (apr_int64_t)((weight * (double)unused - (double)held) / (1 + weight));
}

/* Adds up holdings, to find who holds most. Two names may share a place and then count as one, so a
 * name is a digest or a small number. Zeroed to begin with. */
typedef struct {
    apr_uint32_t most;
    apr_uint32_t held[512];
} mxh_holdings_t;

static inline void mxh_holdings_add(mxh_holdings_t *holdings, apr_uint32_t name,
                                    apr_uint32_t amount)
{
    apr_uint32_t held = holdings->held[name % MXH_COUNT(holdings->held)] += amount;

    holdings->most = MXH_MAX(holdings->most, held);
}

static inline bool mxh_holdings_is_most(const mxh_holdings_t *holdings, apr_uint32_t name)
{
    return holdings->most && holdings->held[name % MXH_COUNT(holdings->held)] == holdings->most;
}

#endif
