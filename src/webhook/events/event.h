/* Events of version 1, byte for byte as the PHP package writes them. */
#ifndef MXH_EVENT_H
#define MXH_EVENT_H

#include <apr_pools.h>
#include <apr_time.h>

#define MXH_EVENT_ID_SIZE 33

typedef struct {
    const char *object, *action, *id;
    const char *context, *uri; /* NULL or empty where there is none */
    apr_int64_t parent;        /* likewise 0 or less */
} mxh_event_t;

/* 32 random hex digits. */
void mxh_event_make_id(char id[MXH_EVENT_ID_SIZE]);

/* Such as "resources.updated". */
const char *mxh_event_type(const mxh_event_t *event, apr_pool_t *pool);

/* NULL if a text is not valid UTF-8. */
const char *mxh_event_payload(const mxh_event_t *event, const char *id, apr_time_t created_at,
                              apr_pool_t *pool);

/* As PHP's date('c') in UTC. */
const char *mxh_event_time(apr_time_t time, apr_pool_t *pool);

#endif
