/* The server's counters, and who is blocked by them. */
#ifndef MXH_COUNTERS_H
#define MXH_COUNTERS_H

#include <httpd.h>

#include "limits/counter.h"
#include "modx/credential_rows.h"

/* Its entry has the bucket's key, and expires with the window. */
typedef struct {
    mxh_address_t client;
    apr_uint32_t limit, window, reset;
    char identity[MXH_IDENTITY_SIZE];
} mxh_blocked_client_t;

extern mxh_table_t *mxh_counters, *mxh_blocked_clients;
extern apr_size_t mxh_counters_capacity;

/* In the parent. */
bool mxh_counters_attach(server_rec *main_server);

void mxh_counters_note_blocked(const mxh_bucket_t *bucket, apr_uint32_t reset, const char *identity,
                               const mxh_address_t *client);

#endif
