#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Calls `visit` for each descriptor beyond the standard three. */
static void visit_all(void (*visit)(int descriptor), int exception)
{
    DIR *listing = opendir("/proc/self/fd");
    const struct dirent *entry;

    if (!listing) {
        return;
    }
    while ((entry = readdir(listing))) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);

        if (descriptor > STDERR_FILENO && descriptor != exception && descriptor != dirfd(listing)) {
            visit(descriptor);
        }
    }
    closedir(listing);
}

static void mark_if_socket(int descriptor)
{
    struct stat file;

    if (fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode)) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
}

/* In the new process. What it is meant to have is put in place by dup2, which clears the flag. */
static void mark_sockets(void)
{
    visit_all(mark_if_socket, -1);
}

void mxh_descriptors_withhold_sockets(void)
{
    pthread_atfork(NULL, NULL, mark_sockets);
}

static void close_one(int descriptor)
{
    close(descriptor);
}

void mxh_descriptors_close_all_but(int kept)
{
    visit_all(close_one, kept);
}
