/* The memory that all children share. It is anonymous, so that a crash leaves nothing behind, and
 * retained, so that a restart loses nothing. These are for the parent, before it forks. */
#ifndef MXH_RETAINED_H
#define MXH_RETAINED_H

#include <httpd.h>

#include "base/table.h"

/* Memory of the parent's own, zeroed at first. Every build must read it alike. */
void *mxh_retain(const char *name, apr_size_t size);

/* The key of all digests. Before any directive is read, since values carry digests. */
apr_status_t mxh_retain_digest_key(void);

/* Lays out new, zeroed memory. What it makes in `pool` must need none of the module's code to end.
 */
typedef apr_status_t mxh_lay_out_fn(void *memory, apr_pool_t *pool);

/* These give what the last configuration had under that name, if the same build made it and in the
 * same size. They log a failure, and return NULL. `lay_out` may be NULL. */
void *mxh_retain_memory(server_rec *s, const char *name, apr_size_t size, mxh_lay_out_fn *lay_out);
mxh_table_t *mxh_retain_table(server_rec *s, const char *name, apr_size_t capacity,
                              apr_size_t value_size);

#endif
