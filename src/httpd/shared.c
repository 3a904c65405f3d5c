#include "httpd/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <http_config.h>

#include <apr_shm.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "httpd/early.h"
#include "httpd/figures.h"
#include "httpd/tenants.h"
#include "limits/cluster.h"
#include "site/lookup.h"

/* A graceful restart may load a new build beside children of the old. Raise this when the meaning
 * of anything in shared memory changes while its size does not. */
#define LAYOUT 1

typedef struct {
    apr_size_t capacity, value_size;
} shape_t;

typedef struct {
    apr_shm_t *segment;
    apr_pool_t *pool;
    mxh_table_t *table;
    apr_size_t capacity;
} retained_counters_t;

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
    } *key = retain("mod_mxheadless key " APR_STRINGIFY(LAYOUT), sizeof(*key));
    apr_status_t status = APR_SUCCESS;

    if (!key->is_set) {
        status = apr_generate_random_bytes(key->bytes, sizeof(key->bytes));
        key->is_set = status == APR_SUCCESS;
    }
    memcpy(&mxh_digest_key, key->bytes, sizeof(key->bytes));
    return status;
}

/* A new size starts a new table. Old children keep their own mapping of the old one. */
static apr_status_t attach_counters(apr_pool_t *process_pool, apr_size_t capacity)
{
    retained_counters_t *kept =
        retain("mod_mxheadless counters " APR_STRINGIFY(LAYOUT), sizeof(*kept));

    if (kept->capacity != capacity) {
        if (kept->pool) {
            apr_pool_destroy(kept->pool);
        }
        *kept = (retained_counters_t){0};
        apr_pool_create(&kept->pool, process_pool);

        apr_status_t status = apr_shm_create(
            &kept->segment, mxh_table_size(capacity, MXH_COUNTER_VALUE_SIZE), NULL, kept->pool);
        if (status != APR_SUCCESS) {
            return status;
        }
        kept->table =
            mxh_table_init(apr_shm_baseaddr_get(kept->segment), capacity, MXH_COUNTER_VALUE_SIZE);
        kept->capacity = capacity;
    }
    mxh_counters = kept->table;
    mxh_counters_capacity = capacity;
    return APR_SUCCESS;
}

static apr_status_t create_shared(mxh_shared_t **kept, const shape_t *shapes, apr_size_t size,
                                  apr_pool_t *process_pool)
{
    apr_shm_t *segment;
    apr_status_t status = apr_shm_create(&segment, size, NULL, process_pool);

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
    *kept = shared;
    return APR_SUCCESS;
}

apr_status_t mxh_shared_attach(server_rec *main_server, apr_size_t counters)
{
    /* Pages are not resident until they are written, so the room for many sites is cheap. */
    const shape_t shapes[MXH_TABLE_COUNT] = {
        [MXH_TABLE_EARLY] = {8192, mxh_early_record_size},
        [MXH_TABLE_DATABASES] = {4096, mxh_database_record_size},
        [MXH_TABLE_VERDICTS] = {32768, mxh_verdict_size},
        [MXH_TABLE_HEALTH] = {1024, sizeof(mxh_health_t)},
        [MXH_TABLE_TENANTS] = {8192, mxh_tenant_record_size},
        [MXH_TABLE_SITES] = {8192, sizeof(mxh_site_figures_t)},
        [MXH_TABLE_BLOCKED] = {4096, sizeof(mxh_blocked_t)},
        [MXH_TABLE_OUTBOXES] = {8192, sizeof(mxh_outbox_figures_t)},
    };
    apr_pool_t *process_pool = main_server->process->pool;
    apr_size_t size = sizeof(mxh_shared_t);
    apr_status_t status;
    char key[64];

    for (int i = 0; i < MXH_TABLE_COUNT; i++) {
        size += mxh_table_size(shapes[i].capacity, shapes[i].value_size);
    }
    apr_snprintf(key, sizeof(key), "mod_mxheadless %d %" APR_SIZE_T_FMT, LAYOUT, size);

    mxh_shared_t **kept = retain(key, sizeof(void *));
    if (!*kept && (status = create_shared(kept, shapes, size, process_pool)) != APR_SUCCESS) {
        return status;
    }
    mxh_shared = *kept;
    mxh_generation = ++mxh_shared->generation;
    return attach_counters(process_pool, counters);
}
