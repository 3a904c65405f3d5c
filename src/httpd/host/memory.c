#include "httpd/host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <http_config.h>

#include <apr_shm.h>

#include "base/build.h"
#include "base/digest.h"
#include "httpd/console/figures.h"
#include "httpd/gate/early_refusal.h"
#include "httpd/host/tenants.h"
#include "limits/memcached/cluster.h"
#include "site/lookup.h"

typedef struct {
    apr_size_t capacity, value_size;
} shape_t;

/* Every build reads this record, so one that changes it must retain it under another name. */
typedef struct {
    apr_uint64_t layout;
    apr_pool_t *pool;
    void *content;
} retained_t;

mxh_shared_t *mxh_shared;
mxh_table_t *mxh_counters;
apr_size_t mxh_counters_capacity;
unsigned mxh_generation;

static void *retain(const char *key, apr_size_t size)
{
    void *data = ap_retained_data_get(key);

    return data ? data : ap_retained_data_create(key, size);
}

apr_status_t mxh_shared_load_key(void)
{
    struct {
        bool is_set;
        unsigned char bytes[sizeof(mxh_digest_key)];
    } *key = retain("mod_mxheadless digest key", sizeof(*key));
    apr_status_t status = APR_SUCCESS;

    if (!key->is_set) {
        status = apr_generate_random_bytes(key->bytes, sizeof(key->bytes));
        key->is_set = status == APR_SUCCESS;
    }
    memcpy(&mxh_digest_key, key->bytes, sizeof(key->bytes));
    return status;
}

/* A graceful restart may load another build, which must not read what this one laid out. So may a
 * new size. Such memory is let go; old children keep their own mapping of it. */
static retained_t *retain_memory(const char *name, apr_size_t size, apr_pool_t *process_pool)
{
    retained_t *kept = retain(name, sizeof(*kept));
    apr_uint64_t layout = mxh_digest_join(mxh_build_digest(), size);

    if (kept->layout != layout || !kept->content) {
        if (kept->pool) {
            apr_pool_destroy(kept->pool);
        }
        *kept = (retained_t){.layout = layout};
        apr_pool_create(&kept->pool, process_pool);
    }
    return kept;
}

static apr_status_t attach_counters(apr_pool_t *process_pool, apr_size_t capacity)
{
    apr_size_t size = mxh_table_size(capacity, MXH_COUNTER_VALUE_SIZE);
    retained_t *kept = retain_memory("mod_mxheadless counter memory", size, process_pool);

    if (!kept->content) {
        apr_shm_t *segment;
        apr_status_t status = apr_shm_create(&segment, size, NULL, kept->pool);

        if (status != APR_SUCCESS) {
            return status;
        }
        kept->content =
            mxh_table_init(apr_shm_baseaddr_get(segment), capacity, MXH_COUNTER_VALUE_SIZE);
    }
    mxh_counters = kept->content;
    mxh_counters_capacity = capacity;
    return APR_SUCCESS;
}

static apr_status_t create_shared(retained_t *kept, const shape_t *shapes, apr_size_t size)
{
    apr_shm_t *segment;
    apr_status_t status = apr_shm_create(&segment, size, NULL, kept->pool);

    if (status != APR_SUCCESS) {
        return status;
    }
    mxh_shared_t *shared = apr_shm_baseaddr_get(segment);
    char *next = (char *)(shared + 1);

    for (int i = 0; i < MXH_TABLE_COUNT; i++) {
        shared->tables[i] = mxh_table_init(next, shapes[i].capacity, shapes[i].value_size);
        next += mxh_table_size(shapes[i].capacity, shapes[i].value_size);
    }
    mxh_mutex_init_robust(&shared->sender);
    if (pipe2(shared->wake_pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
        return APR_FROM_OS_ERROR(errno);
    }
    kept->content = shared;
    return APR_SUCCESS;
}

apr_status_t mxh_shared_attach(server_rec *main_server, apr_size_t counters)
{
    /* Pages are not resident until they are written, so the room for many sites is cheap. */
    const shape_t shapes[MXH_TABLE_COUNT] = {
        [MXH_TABLE_EARLY] = {8192, mxh_early_record_size},
        [MXH_TABLE_DATABASES] = {4096, mxh_database_record_size},
        [MXH_TABLE_VERDICTS] = {32768, mxh_verdict_size},
        [MXH_TABLE_HEALTH] = {1024, sizeof(mxh_memcached_health_t)},
        [MXH_TABLE_TENANTS] = {8192, mxh_tenant_record_size},
        [MXH_TABLE_SITES] = {8192, sizeof(mxh_site_figures_t)},
        [MXH_TABLE_BLOCKED] = {4096, sizeof(mxh_blocked_t)},
        [MXH_TABLE_OUTBOXES] = {8192, sizeof(mxh_outbox_figures_t)},
    };
    apr_pool_t *process_pool = main_server->process->pool;
    apr_size_t size = sizeof(mxh_shared_t);
    apr_status_t status;

    for (int i = 0; i < MXH_TABLE_COUNT; i++) {
        size += mxh_table_size(shapes[i].capacity, shapes[i].value_size);
    }

    retained_t *kept = retain_memory("mod_mxheadless shared memory", size, process_pool);
    if (!kept->content && (status = create_shared(kept, shapes, size)) != APR_SUCCESS) {
        return status;
    }
    mxh_shared = kept->content;
    mxh_generation = ++mxh_shared->generation;
    return attach_counters(process_pool, counters);
}
