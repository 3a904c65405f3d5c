/* A getaddrinfo for LD_PRELOAD that never asks a real resolver.
 *
 * The directory $STUB_RESOLVER holds a file for each known name. A line of it is one answer: the
 * milliseconds to wait, then any number of addresses in 127.0.0.0/8. The nth look-up gets the nth
 * line, or else the last. Each look-up adds one byte to <name>.asked. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE_SIZE 256

static int parse_address(const char *text, const char *service, const struct addrinfo *hints,
                         struct addrinfo **result)
{
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    __typeof__(getaddrinfo) *real;

    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
    return real(text, service, &numeric, result);
}

/* Returns this look-up's number, from 1. */
static long count_look_up(const char *directory, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s.asked", directory, name);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0 || write(file, ".", 1) != 1) {
        abort();
    }
    long number = lseek(file, 0, SEEK_CUR);
    close(file);
    return number;
}

static bool read_answer(const char *directory, const char *name, char line[LINE_SIZE])
{
    long number = count_look_up(directory, name);
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        return false;
    }
    while (number > 0 && fgets(line, LINE_SIZE, file)) {
        number--;
    }
    fclose(file);
    return true;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's differ */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    const char *directory = getenv("STUB_RESOLVER");
    int status = parse_address(name, service, hints, result);
    char line[LINE_SIZE] = "", *rest;

    if (status == 0 || !name) {
        return status;
    }
    /* Newer libcurls ask for each family apart. */
    if (hints && hints->ai_family == AF_INET6) {
        return EAI_NODATA;
    }
    if (!directory || strchr(name, '/') || !read_answer(directory, name, line)) {
        return EAI_NONAME;
    }
    usleep((useconds_t)strtol(line, &rest, 10) * 1000);

    struct addrinfo **end = result;
    *end = NULL;
    for (const char *address; (address = strtok_r(rest, " \n", &rest));) {
        if (strncmp(address, "127.", 4) != 0 || parse_address(address, service, hints, end) != 0) {
            abort();
        }
        while (*end) {
            end = &(*end)->ai_next;
        }
    }
    return *result ? 0 : EAI_NODATA;
}
