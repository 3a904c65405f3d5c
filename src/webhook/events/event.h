/* Events of version 1, byte for byte as the PHP package writes them, and what the module adds. */
#ifndef MXH_EVENT_H
#define MXH_EVENT_H

#include <stdbool.h>

#include <apr_pools.h>
#include <apr_time.h>

#include "webhook/delivery.h"

#define MXH_EVENT_ID_SIZE 33

/* What a comparison knows of a resource and the package does not. */
typedef struct {
    bool is_published;
    const char *former_context, *former_uri; /* as in the event where they have not changed */
    apr_int64_t former_parent;
} mxh_resource_details_t;

typedef struct {
    const char *object, *action, *id;
    const char *context, *uri; /* NULL or empty where there is none */
    apr_int64_t parent;        /* likewise 0 or less */

    const mxh_resource_details_t
        *details; /* or NULL; with them, the context and URI are not NULL */
    bool affects_resources;
} mxh_event_t;

/* 32 random hex digits. */
void mxh_event_make_id(char id[MXH_EVENT_ID_SIZE]);

/* Such as "resources.updated". */
const char *mxh_event_type(const mxh_event_t *event, apr_pool_t *pool);

/* NULL if a text is not valid UTF-8. */
const char *mxh_event_payload(const mxh_event_t *event, const char *id, apr_time_t created_at,
                              apr_pool_t *pool);

/* Reads a payload whose id is a number above 0. Two events have the same gist if they have the same
 * type and tags. */
bool mxh_event_read(const char *payload, apr_int64_t *id, apr_uint64_t *gist);

/* As PHP's date('c') in UTC. */
const char *mxh_event_time(apr_time_t time, apr_pool_t *pool);

#endif
