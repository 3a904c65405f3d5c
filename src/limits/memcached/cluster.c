#include "limits/memcached/cluster.h"

#include <apr_escape.h>
#include <apr_sha1.h>
#include <apr_strings.h>

#include "base/clock.h"

static void sha1_of(const char *first, const char *second,
                    unsigned char digest[APR_SHA1_DIGESTSIZE])
{
    apr_sha1_ctx_t context;

    apr_sha1_init(&context);
    apr_sha1_update(&context, first, (unsigned)strlen(first));
    if (second) {
        apr_sha1_update(&context, ":", 1);
        apr_sha1_update(&context, second, (unsigned)strlen(second));
    }
    apr_sha1_final(digest, &context);
}

static const mxh_memcached_t *server_for(const mxh_cluster_t *cluster, const unsigned char *digest)
{
    return cluster->servers[(digest[0] << 8 | digest[1]) % cluster->count];
}

static bool ask(const mxh_cluster_t *cluster, const mxh_memcached_t *server,
                apr_interval_time_t timeout, mxh_memcached_call_t *call)
{
    return cluster->relay ? mxh_relay_ask(cluster->relay, server, timeout, call)
                          : mxh_memcached_ask(server, timeout, call);
}

/* Writes "mxh:<sha1 of site>:<window>:<sha1 of identity:address>", and picks its server. */
static const mxh_memcached_t *name_window(const mxh_cluster_t *cluster,
                                          const mxh_bucket_name_t *name, mxh_memcached_call_t *call)
{
    unsigned char digest[APR_SHA1_DIGESTSIZE];
    char address[MXH_ADDRESS_TEXT_SIZE], site[2 * sizeof(digest) + 1], client[sizeof(site)];

    sha1_of(name->site, NULL, digest);
    apr_escape_hex(site, digest, sizeof(digest), 0, NULL);
    sha1_of(name->identity, mxh_address_format(name->client, address), digest);
    apr_escape_hex(client, digest, sizeof(digest), 0, NULL);
    apr_snprintf(call->name, sizeof(call->name), "mxh:%s:%u:%s", site, call->length, client);
    return server_for(cluster, digest);
}

/* The host's own count comes first. It refuses a blocked client with no round trip, and it holds
 * this host to the limit whatever becomes of the call. */
mxh_tally_t mxh_cluster_take(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                             mxh_table_t *counters, const mxh_bucket_t *bucket,
                             const mxh_bucket_name_t *name, apr_uint32_t now)
{
    mxh_tally_t tally = mxh_counter_take(counters, bucket, now);

    /* Until a first answer has settled it, this host does not know the window's reset. */
    if (!tally.admitted && tally.settled) {
        return tally;
    }
    mxh_memcached_call_t call = {.step = 1,
                                 .length = bucket->window,
                                 .now = now,
                                 .rechecks = tally.is_due,
                                 .settled = tally.settled,
                                 .reset = tally.reset};
    const mxh_memcached_t *server = name_window(cluster, name, &call);
    if (ask(cluster, server, timeout, &call)) {
        tally.admitted = call.count <= bucket->limit;
        tally.count = call.count;
        tally.reset = call.reset;
    }
    mxh_counter_settle(counters, bucket, &tally, mxh_clock_unix());
    return tally;
}

static bool ask_by_name(const mxh_cluster_t *cluster, apr_interval_time_t timeout, const char *kind,
                        const char *name, mxh_memcached_call_t *call)
{
    unsigned char digest[APR_SHA1_DIGESTSIZE];
    char hex[2 * sizeof(digest) + 1];

    sha1_of(name, NULL, digest);
    apr_escape_hex(hex, digest, sizeof(digest), 0, NULL);
    apr_snprintf(call->name, sizeof(call->name), "mxh:%s:%s", kind, hex);
    return ask(cluster, server_for(cluster, digest), timeout, call);
}

bool mxh_cluster_mark(const mxh_cluster_t *cluster, apr_interval_time_t timeout, const char *name,
                      bool raises, apr_uint32_t *mark)
{
    mxh_memcached_call_t call = {.task = MXH_TAKE_MARK, .step = raises};

    if (!ask_by_name(cluster, timeout, "mark", name, &call)) {
        return false;
    }
    *mark = call.count;
    return true;
}

bool mxh_cluster_read_stamp(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                            const char *name, apr_uint32_t *stamp)
{
    mxh_memcached_call_t call = {.task = MXH_READ_STAMP};
    bool is_answered = ask_by_name(cluster, timeout, "stamp", name, &call);

    *stamp = call.count != MXH_NO_STAMP ? call.count : 0;
    return is_answered;
}

bool mxh_cluster_write_stamp(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                             const char *name, apr_uint32_t stamp, apr_uint32_t seconds)
{
    mxh_memcached_call_t call = {
        .task = MXH_WRITE_STAMP, .length = seconds, .now = stamp, .reset = stamp};

    return ask_by_name(cluster, timeout, "stamp", name, &call);
}
