#include "base/owner.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <apr_strings.h>

#define MAX_LINKS 40
#define NO_GROUP 65534

/* The length of the shortest start of `path` that is a link, or 0. */
static apr_size_t find_link(const char *path, struct stat *link, apr_pool_t *pool)
{
    char *start = apr_pstrdup(pool, path);

    for (apr_size_t size = 0; path[size];) {
        size += 1 + strcspn(path + size + 1, "/");
        start[size] = '\0';
        if (lstat(start, link) == 0 && S_ISLNK(link->st_mode)) {
            return size;
        }
        start[size] = path[size];
    }
    return 0;
}

/* The path with the link in its first `size` bytes replaced by its target. */
static const char *follow_link(const char *path, apr_size_t size, apr_pool_t *pool)
{
    char *link = apr_pstrmemdup(pool, path, size), *slash = strrchr(link, '/');
    char target[PATH_MAX] = "";

    if (readlink(link, target, sizeof(target) - 1) < 0) {
        return path;
    }
    *(*target == '/' || !slash ? link : slash + 1) = '\0';
    return apr_pstrcat(pool, link, target, path + size, NULL);
}

mxh_ownership_t mxh_path_owner(const char *path, uid_t *owner, apr_pool_t *pool)
{
    struct stat file;

    if (stat(path, &file) != 0) {
        return MXH_PATH_MISSING;
    }
    *owner = file.st_uid;
    for (int links = 0; links < MAX_LINKS; links++) {
        apr_size_t size = find_link(path, &file, pool);

        if (!size) {
            return MXH_PATH_OWNED;
        }
        if (file.st_uid != 0 && file.st_uid != *owner) {
            *owner = file.st_uid;
            break;
        }
        path = follow_link(path, size, pool);
    }
    return MXH_PATH_DIVERTED;
}

gid_t mxh_user_group(uid_t user)
{
    const struct passwd *entry = getpwuid(user);

    return entry ? entry->pw_gid : NO_GROUP;
}

bool mxh_user_become(uid_t user, gid_t group)
{
    const struct passwd *entry = getpwuid(user);

    /* mod_ruid2 has httpd keep root's capabilities across a setuid. */
    return prctl(PR_SET_KEEPCAPS, 0) == 0
           && (entry ? initgroups(entry->pw_name, group) : setgroups(0, NULL)) == 0
           && setgid(group) == 0 && setuid(user) == 0;
}
