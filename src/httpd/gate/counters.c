#include "httpd/gate/counters.h"

#include "base/clock.h"
#include "httpd/config/config.h"
#include "httpd/config/retained.h"

#define BLOCKED_CLIENTS 4096

mxh_table_t *mxh_counters, *mxh_blocked_clients;
apr_size_t mxh_counters_capacity;

bool mxh_counters_attach(server_rec *main_server)
{
    mxh_counters_capacity = (apr_size_t)mxh_config_server_value(main_server, MXH_COUNTERS).number;
    mxh_counters =
        mxh_retain_table(main_server, "counters", mxh_counters_capacity, MXH_COUNTER_VALUE_SIZE);
    mxh_blocked_clients = mxh_retain_table(main_server, "blocked clients", BLOCKED_CLIENTS,
                                           sizeof(mxh_blocked_client_t));
    return mxh_counters && mxh_blocked_clients;
}

void mxh_counters_note_blocked(const mxh_bucket_t *bucket, apr_uint32_t reset, const char *identity,
                               const mxh_address_t *client)
{
    mxh_slot_t slot;

    if (mxh_table_claim(mxh_blocked_clients, bucket->key, bucket->holder, mxh_clock_unix(),
                        &slot)) {
        mxh_blocked_client_t *blocked = slot.value;

        *blocked = (mxh_blocked_client_t){*client, bucket->limit, bucket->window, reset, ""};
        mxh_text_clean(blocked->identity, sizeof(blocked->identity), mxh_span(identity));
        slot.entry->expires = reset;
        mxh_table_release(&slot);
    }
}
