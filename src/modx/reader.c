#include "modx/reader.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/owner.h"

#define LIFETIME_SECONDS 3
#define PATIENCE_MS 4000
#define REAPING_INTERVAL_MS 20

/* Twice the visits that the service makes at once. */
#define MOST_AT_ONCE 32

int mxh_reader_socket = -1;

/* The site's owner may stop a process of theirs, and only SIGKILL ends it then. */
static bool limit_lifetime(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0
           && timer_settime(timer, 0, &(struct itimerspec){.it_value = {LIFETIME_SECONDS, 0}}, NULL)
                  == 0;
}

static int open_directory(mxh_site_files_t *files, const char *path, uid_t *owner, apr_pool_t *pool)
{
    int directory;
    mxh_ownership_t ownership = mxh_path_open(path, owner, &directory, pool);

    if (ownership != MXH_PATH_OWNED) {
        mxh_site_files_fail(files, "cannot open %s: %s", path,
                            ownership == MXH_PATH_MISSING ? strerror(errno)
                                                          : "a link leads to another's directory");
    }
    return directory;
}

/* All that is done as root. */
static bool enter_site(mxh_site_files_t *files, const mxh_modx_place_t *place, uid_t httpd,
                       gid_t httpd_group, apr_pool_t *pool)
{
    uid_t account, owner;
    int directory = open_directory(files, place->directory, &owner, pool);

    if (directory < 0 || open_directory(files, place->root, &account, pool) < 0) {
        return false;
    }
    if (owner != 0 && owner != (account ? account : httpd)) {
        return mxh_site_files_fail(files, "%s belongs neither to the owner of %s nor to root",
                                   place->directory, place->root);
    }
    uid_t user = files->owner = owner ? owner : httpd;
    /* This process has a copy of all that httpd's parent knows, which is not for that user. */
    return ((geteuid() != 0
             || mxh_user_become(user, user == httpd ? httpd_group : mxh_user_group(user)))
            && prctl(PR_SET_DUMPABLE, 0) == 0 && fchdir(directory) == 0)
           || mxh_site_files_fail(files, "cannot enter %s as its owner: %s", place->directory,
                                  strerror(errno));
}

static void answer(int asker, mxh_modx_place_t *place, uid_t user, gid_t group)
{
    apr_pool_t *pool = mxh_pool_create("mxh_reader");
    mxh_descriptors_t copies = {0};
    mxh_site_files_t files = {0};

    place->root[sizeof(place->root) - 1] = place->directory[sizeof(place->directory) - 1] = '\0';
    if (enter_site(&files, place, user, group, pool)) {
        mxh_site_files_read(&files, &copies, pool);
    }
    mxh_parcel_send(asker, &files, sizeof(files), &copies);
}

/* Returns whether a process has been started. */
static bool take_question(int socket, uid_t user, gid_t group)
{
    mxh_descriptors_t asker;
    mxh_modx_place_t place;
    bool is_whole = mxh_parcel_receive(socket, &place, sizeof(place), &asker) && asker.count == 1;
    pid_t child = is_whole ? fork() : -1;

    if (child == 0) {
        if (close(socket) == 0 && limit_lifetime()) {
            answer(asker.items[0], &place, user, group);
        }
        _exit(EXIT_SUCCESS);
    }
    mxh_parcel_close(&asker);
    return child > 0;
}

_Noreturn void mxh_reader_serve(int socket, uid_t user, gid_t group)
{
    struct pollfd questions = {socket, POLLIN, 0};

    for (int running = 0; !(questions.revents & POLLHUP);) {
        if (poll(&questions, 1, running ? REAPING_INTERVAL_MS : -1) > 0) {
            running += take_question(socket, user, group);
        }
        while (waitpid(-1, NULL, running < MOST_AT_ONCE ? WNOHANG : 0) > 0) {
            running--;
        }
    }
    _exit(EXIT_SUCCESS);
}

bool mxh_reader_ask(const mxh_modx_place_t *place, mxh_site_files_t *files,
                    mxh_descriptors_t *copies)
{
    int ends[2];

    copies->count = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    bool is_asked = mxh_parcel_send(mxh_reader_socket, place, sizeof(*place),
                                    &(mxh_descriptors_t){1, {ends[1]}});
    close(ends[1]);

    bool has_answer = is_asked && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) > 0
                      && mxh_parcel_receive(ends[0], files, sizeof(*files), copies);
    close(ends[0]);
    for (mxh_site_text_t id = 0; id < MXH_SITE_TEXT_COUNT; id++) {
        files->texts[id][MXH_SITE_TEXT_SIZE - 1] = '\0';
    }
    files->options[sizeof(files->options) - 1] = '\0';
    return has_answer;
}
