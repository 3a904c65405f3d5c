/* Whose a path is, and becoming that user. */
#ifndef MXH_OWNER_H
#define MXH_OWNER_H

#include <stdbool.h>
#include <sys/types.h>

#include <apr_pools.h>

typedef enum {
    MXH_PATH_OWNED,
    MXH_PATH_MISSING, /* or out of reach: errno says which */
    MXH_PATH_DIVERTED /* a link on the way belongs to a third user, who could aim it at anyone */
} mxh_ownership_t;

/* `owner` is that of what the path leads to, or of the link that diverts it. `descriptor`
 * is an O_PATH of that very file where it is MXH_PATH_OWNED, and else -1. */
mxh_ownership_t mxh_path_open(const char *path, uid_t *owner, int *descriptor, apr_pool_t *pool);

static inline mxh_ownership_t mxh_path_owner(const char *path, uid_t *owner, apr_pool_t *pool)
{
    return mxh_path_open(path, owner, NULL, pool);
}

/* The user's own group, or nobody's for a user that the system does not list. */
gid_t mxh_user_group(uid_t user);

/* Gives up root for good, taking the user's supplementary groups. On failure errno says why, and
 * the process must not go on. */
bool mxh_user_become(uid_t user, gid_t group);

#endif
