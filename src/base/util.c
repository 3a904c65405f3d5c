#include "base/util.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include <apr_allocator.h>

#define POOL_SPARE_BYTES ((apr_size_t)256 * 1024)
#define THREAD_STACK_BYTES ((size_t)1024 * 1024)

static int out_of_memory(int status)
{
    (void)status;
    abort();
}

void *mxh_alloc(apr_size_t size)
{
    void *memory = calloc(1, size);

    if (!memory) {
        abort();
    }
    return memory;
}

apr_pool_t *mxh_pool_create(const char *tag)
{
    apr_pool_t *pool = NULL;

    if (apr_pool_create_unmanaged_ex(&pool, out_of_memory, NULL) != APR_SUCCESS) {
        abort();
    }
    apr_allocator_max_free_set(apr_pool_allocator_get(pool), POOL_SPARE_BYTES);
    apr_pool_tag(pool, tag);
    return pool;
}

bool mxh_thread_start(void *(*run)(void *), void *data)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t blocked, previous;

    /* Prefork exits from inside its signal handler, which must run on its own thread. Faults stay
     * unblocked so that httpd still reports a crash. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGABRT);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    int failure = pthread_create(&thread, &attributes, run, data);
    pthread_attr_destroy(&attributes);

    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure == 0;
}

bool mxh_process_exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}
