#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the new process. What it is meant to have is put in place by dup2, which clears the flag. */
static void mark_sockets(void)
{
    DIR *listing = opendir("/proc/self/fd");
    const struct dirent *entry;

    if (!listing) {
        return;
    }
    while ((entry = readdir(listing))) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        struct stat file;

        if (descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode)) {
            fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        }
    }
    closedir(listing);
}

void mxh_descriptors_withhold_sockets(void)
{
    pthread_atfork(NULL, NULL, mark_sockets);
}
