/* The memory that all children share. It is anonymous, so that a crash leaves nothing behind, and
 * retained, so that a restart loses nothing. */
#ifndef MXH_MEMORY_H
#define MXH_MEMORY_H

#include <stdatomic.h>

#include <httpd.h>

#include "base/table.h"

typedef enum {
    MXH_TABLE_EARLY,
    MXH_TABLE_DATABASES,
    MXH_TABLE_VERDICTS,
    MXH_TABLE_HEALTH,
    MXH_TABLE_TENANTS,
    MXH_TABLE_SITES,
    MXH_TABLE_BLOCKED,
    MXH_TABLE_OUTBOXES,
    MXH_TABLE_COUNT
} mxh_table_id_t;

typedef struct {
    mxh_table_t *tables[MXH_TABLE_COUNT];
    atomic_llong early_until; /* no early refusal is valid beyond this time */
    atomic_uint generation;   /* of the newest configuration */
    atomic_uint tenants_version;
    atomic_uint altered_names;
    pthread_mutex_t sender; /* held by the child that sends */
    int wake_pipe[2];       /* carries database digests to that child */
} mxh_shared_t;

extern mxh_shared_t *mxh_shared;
extern mxh_table_t *mxh_counters;
extern apr_size_t mxh_counters_capacity;
extern unsigned mxh_generation; /* of this process's configuration */

/* Before any directive is read, since values carry digests. */
apr_status_t mxh_shared_load_key(void);

/* In the parent, before it forks. */
apr_status_t mxh_shared_attach(server_rec *main_server, apr_size_t counters);

#endif
