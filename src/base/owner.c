#include "base/owner.h"

#include <errno.h>
#include <fcntl.h>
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

/* A walk down a path. Each step is examined by its descriptor, so that nobody can swap a link in
 * and out behind it. */
typedef struct {
    int at;
    struct stat file;
    const char *rest;
    int links;
    uid_t linkers[2]; /* the first two users but root whose links were followed, or 0 */
} walk_t;

static int open_step(int at, const char *name, struct stat *file)
{
    int step = openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (step >= 0 && fstat(step, file) != 0) {
        close(step);
        return -1;
    }
    return step;
}

static bool follow_link(walk_t *walk, int link, uid_t linker, apr_pool_t *pool)
{
    char target[PATH_MAX] = "";
    bool is_read = readlinkat(link, "", target, sizeof(target) - 1) > 0;

    close(link);
    if (linker != walk->linkers[0] && !walk->linkers[1]) {
        walk->linkers[walk->linkers[0] != 0] = linker;
    }
    walk->rest = apr_pstrcat(pool, target, *walk->rest ? "/" : "", walk->rest, NULL);
    errno = is_read ? ELOOP : errno;
    return is_read && ++walk->links <= MAX_LINKS;
}

static bool take_step(walk_t *walk, apr_pool_t *pool)
{
    apr_size_t size = *walk->rest == '/' ? 1 : strcspn(walk->rest, "/");
    struct stat file;
    int step = open_step(walk->at, apr_pstrmemdup(pool, walk->rest, size), &file);

    walk->rest += size + strspn(walk->rest + size, "/");
    if (step < 0 || S_ISLNK(file.st_mode)) {
        return step >= 0 && follow_link(walk, step, file.st_uid, pool);
    }
    if (walk->at >= 0) {
        close(walk->at);
    }
    walk->at = step;
    walk->file = file;
    return true;
}

mxh_ownership_t mxh_path_open(const char *path, uid_t *owner, int *descriptor, apr_pool_t *pool)
{
    walk_t walk = {.at = AT_FDCWD, .rest = path};
    mxh_ownership_t ownership = MXH_PATH_OWNED;

    do {
        ownership = take_step(&walk, pool) ? ownership : MXH_PATH_MISSING;
    } while (*walk.rest && ownership == MXH_PATH_OWNED);

    if (ownership == MXH_PATH_OWNED) {
        uid_t other = walk.linkers[walk.linkers[0] == walk.file.st_uid];

        *owner = other ? other : walk.file.st_uid;
        ownership = other ? MXH_PATH_DIVERTED : ownership;
    }
    bool is_kept = descriptor && ownership == MXH_PATH_OWNED;
    if (descriptor) {
        *descriptor = is_kept ? walk.at : -1;
    }
    if (!is_kept && walk.at >= 0) {
        close(walk.at);
    }
    return ownership;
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
