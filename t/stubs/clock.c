/* Clocks for LD_PRELOAD that are ahead by as many seconds as the file $STUB_CLOCK has bytes. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's differ */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *path = getenv("STUB_CLOCK");
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    struct stat file;

    if (path && stat(path, &file) == 0) {
        now->tv_sec += file.st_size;
    }
    return status;
}

int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec precise;

    (void)zone;
    clock_gettime(CLOCK_REALTIME, &precise);
    *now = (struct timeval){precise.tv_sec, precise.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *now)
{
    struct timespec precise;

    clock_gettime(CLOCK_REALTIME, &precise);
    return now ? (*now = precise.tv_sec) : precise.tv_sec;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
