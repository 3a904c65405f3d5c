/* The one rule by which something scarce is shared. */
#ifndef MXH_SHARE_H
#define MXH_SHARE_H

#include <stdbool.h>

#include <apr.h>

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

#endif
