#ifndef MXH_UTIL_H
#define MXH_UTIL_H

#include <pthread.h>
#include <stdbool.h>

#include <apr_pools.h>
#include <apr_ring.h>

#define MXH_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MXH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MXH_MAX(a, b) ((a) > (b) ? (a) : (b))
#define MXH_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The body may unlink or free `item`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define MXH_RING_EACH(item, ring, type, link)                                                      \
    for (struct type *item = APR_RING_FIRST(ring), *item##_next;                                   \
         item != APR_RING_SENTINEL(ring, type, link)                                               \
         && (item##_next = APR_RING_NEXT(item, link), true);                                       \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Zeroed memory, for free(). Like httpd's own allocators it aborts when there is none. */
void *mxh_alloc(apr_size_t size) __attribute__((returns_nonnull, malloc));

/* A pool with no parent and its own allocator: it may pass between threads, and it outlives
 * httpd's pools, which a stuck thread may have to. The caller destroys it. */
apr_pool_t *mxh_pool_create(const char *tag);

/* False once the process has ended, and its parent has noticed. */
bool mxh_process_exists(pid_t pid);

/* Starts a detached thread that takes no signals. */
bool mxh_thread_start(void *(*run)(void *), void *data);

#endif
