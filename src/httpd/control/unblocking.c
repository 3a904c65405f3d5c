#include "httpd/control/unblocking.h"

#include "base/clock.h"
#include "httpd/gate/unblock.h"

/* Each site may wait for a memcached that is away. */
#define PATIENCE MXH_SEC(10)

typedef struct {
    mxh_address_t address;
    apr_time_t deadline;
    json_t *freed;
    int sites, left;
    bool is_unshared;
} round_t;

static void unblock_at(round_t *round, mxh_site_t *site, apr_pool_t *pool)
{
    char name[MXH_FULL_NAME_SIZE], client[MXH_ADDRESS_TEXT_SIZE];

    round->sites++;
    if (mxh_clock_steady() > round->deadline) {
        round->left++;
        return;
    }
    mxh_unblocked_t result = mxh_unblock(site, &round->address, pool);
    round->is_unshared |= result.is_unshared;
    if (result.freed) {
        json_array_append_new(round->freed,
                              json_pack("{so ss}", "site", mxh_json_line(mxh_site_name(site, name)),
                                        "address", mxh_address_format(&result.client, client)));
    }
}

/* Sites that have blocked somebody here come first. Another host may have at the others. */
static json_t *answer_unblock(mxh_inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->host->registry;
    apr_size_t capacity = (apr_size_t)registry->capacity;
    round_t round = {.deadline = mxh_clock_steady() + PATIENCE};
    apr_pool_t *scratch;

    if (!mxh_address_parse(mxh_span(mxh_json_text(inquiry->question, "address")), &round.address)) {
        return mxh_inquiry_fail(inquiry, "that is not an IP address");
    }
    apr_uint32_t *blocked = apr_pcalloc(inquiry->pool, capacity * sizeof(*blocked));
    mxh_counter_census(mxh_counters, mxh_clock_unix(), blocked, capacity);
    apr_pool_create(&scratch, inquiry->pool);
    round.freed = json_array();
    for (int pass = 0; pass < 2; pass++) {
        for (int index = 0; index < registry->capacity; index++) {
            mxh_site_t *site = mxh_registry_at(registry, index);

            if (site && (blocked[index] == 0) == pass && mxh_inquiry_sees(inquiry, site)) {
                unblock_at(&round, site, scratch);
                apr_pool_clear(scratch);
            }
        }
    }
    return json_pack("{si si sb so}", "sites", round.sites, "left", round.left, "is_unshared",
                     round.is_unshared, "freed", round.freed);
}

const mxh_operation_t mxh_operation_unblock = {"unblock", MXH_ACCESS_ANYONE, answer_unblock};
