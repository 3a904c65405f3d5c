#include "httpd/config/retained.h"

#include <http_config.h>
#include <http_log.h>

#include <apr_shm.h>
#include <apr_strings.h>

#include "base/build.h"
#include "base/digest.h"

APLOG_USE_MODULE(mxheadless);

/* Every build reads this record, so one that changes it must retain it under other names. */
typedef struct {
    apr_uint64_t layout;
    apr_pool_t *pool;
    void *memory;
} retained_t;

void *mxh_retain(const char *name, apr_size_t size)
{
    char key[64];

    apr_snprintf(key, sizeof(key), "mod_mxheadless: %s", name);

    void *data = ap_retained_data_get(key);
    return data ? data : ap_retained_data_create(key, size);
}

apr_status_t mxh_retain_digest_key(void)
{
    struct {
        bool is_set;
        unsigned char bytes[sizeof(mxh_digest_key)];
    } *key = mxh_retain("digest key", sizeof(*key));
    apr_status_t status = APR_SUCCESS;

    if (!key->is_set) {
        status = apr_generate_random_bytes(key->bytes, sizeof(key->bytes));
        key->is_set = status == APR_SUCCESS;
    }
    memcpy(mxh_digest_key, key->bytes, sizeof(key->bytes));
    return status;
}

/* A graceful restart may load another build, which must not read what this one laid out. Such
 * memory is let go; old children keep their own mapping of it. */
static void *attach(server_rec *s, const char *name, apr_size_t size, mxh_lay_out_fn *lay_out,
                    bool *is_new)
{
    retained_t *kept = mxh_retain(name, sizeof(*kept));
    apr_uint64_t layout = mxh_digest_join(mxh_build_digest(), size);
    apr_shm_t *segment;

    *is_new = !kept->memory || kept->layout != layout;
    if (!*is_new) {
        return kept->memory;
    }
    if (kept->pool) {
        apr_pool_destroy(kept->pool);
    }
    *kept = (retained_t){.layout = layout};
    apr_pool_create(&kept->pool, s->process->pool);

    apr_status_t status = apr_shm_create(&segment, size, NULL, kept->pool);
    if (status == APR_SUCCESS && lay_out) {
        status = lay_out(apr_shm_baseaddr_get(segment), kept->pool);
    }
    if (status != APR_SUCCESS) {
        ap_log_error(APLOG_MARK, APLOG_EMERG, status, s, "cannot create the shared memory for %s",
                     name);
        return NULL;
    }
    kept->memory = apr_shm_baseaddr_get(segment);
    return kept->memory;
}

void *mxh_retain_memory(server_rec *s, const char *name, apr_size_t size, mxh_lay_out_fn *lay_out)
{
    bool is_new;

    return attach(s, name, size, lay_out, &is_new);
}

mxh_table_t *mxh_retain_table(server_rec *s, const char *name, apr_size_t capacity,
                              apr_size_t value_size)
{
    bool is_new;
    void *memory = attach(s, name, mxh_table_size(capacity, value_size), NULL, &is_new);

    return memory && is_new ? mxh_table_init(memory, capacity, value_size) : memory;
}
