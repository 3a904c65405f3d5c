#include "site/lookup.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include <apr_strings.h>

#include "base/log.h"
#include "modx/system_settings.h"
#include "settings/packing.h"

#define MAX_WAIT MXH_MSEC(900)
#define SLOW_AFTER MXH_MSEC(800)
#define QUERY_INTERVAL MXH_MSEC(50)
#define RETRY_INTERVAL MXH_SEC(2)
#define MAX_WANTED 128
#define SETTINGS_BYTES 8192
#define USUAL_SETTINGS_BYTES 112

/* Helpers in a child: in all, and for one database server or one site. */
#define QUERY_THREADS 16
#define QUERY_THREADS_PER_SERVER 4
#define BCRYPT_THREADS 4
#define BCRYPT_THREADS_PER_SITE 2

/* What every request reads, as far as `size` says. */
typedef struct {
    apr_time_t tried_at;
    apr_size_t size; /* 0 while none are known */
    apr_uint64_t packed[SETTINGS_BYTES / sizeof(apr_uint64_t)];
} known_settings_t;

typedef struct {
    known_settings_t settings;
    apr_time_t launched_at;
    apr_time_t next_at;
    apr_time_t logged_at;
    apr_uint64_t unusable; /* the settings whose bad value has been logged */
    pid_t runner;          /* the child whose look-up is under way, or 0 */
    bool is_slow;          /* nobody waits until a look-up is quick again */
    bool is_down;          /* the last connection was refused */
    bool failure_logged;
    int wanted_count;
    mxh_row_name_t wanted[MAX_WANTED];
} record_t;

typedef struct {
    const mxh_lookups_t *lookups;
    mxh_database_t database;
} query_call_t;

/* A look-up under way, on its helper thread. */
typedef struct {
    const query_call_t *call;
    mxh_db_t *db;
    apr_pool_t *pool;
    char label[128];
} query_t;

const apr_size_t mxh_database_record_size = sizeof(record_t);

void mxh_lookups_init(mxh_lookups_t *lookups, mxh_table_t *databases, mxh_table_t *verdicts)
{
    lookups->databases = databases;
    lookups->queries = mxh_calls_create(QUERY_THREADS, QUERY_THREADS_PER_SERVER);
    lookups->verdicts.table = verdicts;
    lookups->verdicts.bcrypt = mxh_calls_create(BCRYPT_THREADS, BCRYPT_THREADS_PER_SITE);
}

static record_t *lock_record(const mxh_lookups_t *lookups, apr_uint64_t database, mxh_slot_t *slot)
{
    if (!mxh_table_claim(lookups->databases, database, 0, slot)) {
        return NULL;
    }
    record_t *record = slot->value;
    slot->entry->expires = MXH_NEVER;
    /* A tenant who tries many wrong logins evicts only those. */
    slot->entry->weight = record->settings.size ? mxh_clock_unix() : 0;
    return record;
}

static record_t *lock_own_record(const query_t *query, mxh_slot_t *slot)
{
    return lock_record(query->call->lookups, query->call->database.digest, slot);
}

/* Every request copies what is kept. A query limit counts even at its default: see layers.h. */
static void drop_defaults(mxh_settings_t *settings)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const mxh_value_t *value = &settings->values[id],
                          *usual = &mxh_settings_defaults.values[id];

        if (mxh_settings_has(settings, id) && !(MXH_BIT(id) & MXH_QUERY_LIMITS)
            && (mxh_setting_is_blob(id) ? value->blob->digest == usual->blob->digest
                                        : value->number == usual->number)) {
            settings->given &= ~MXH_BIT(id);
        }
    }
}

/* Leaves out the longest values until the rest fit. */
static apr_size_t pack_settings(mxh_modx_t *modx, void *packed)
{
    apr_size_t size;

    drop_defaults(&modx->settings);
    while (!(size = mxh_settings_pack(&modx->settings, packed, SETTINGS_BYTES))) {
        mxh_setting_id_t longest = 0;
        apr_size_t most = 0;

        for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
            if (mxh_settings_has(&modx->settings, id) && mxh_setting_is_blob(id)
                && mxh_text(&modx->settings, id).size >= most) {
                most = mxh_text(&modx->settings, id).size;
                longest = id;
            }
        }
        modx->settings.given &= ~MXH_BIT(longest);
        modx->accepts[longest] = "a shorter list: a site's settings must fit in 8 KB";
    }
    return size;
}

static bool refresh_settings(const query_t *query)
{
    void *packed = apr_palloc(query->pool, SETTINGS_BYTES);
    apr_uint64_t unusable = 0;
    mxh_modx_t modx;
    mxh_slot_t slot;

    bool read = mxh_modx_read(query->db, &modx, query->pool);
    apr_size_t size = pack_settings(&modx, packed);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        unusable |= modx.accepts[id] ? MXH_BIT(id) : 0;
    }
    record_t *record = lock_own_record(query, &slot);
    if (!record) {
        return read;
    }
    apr_uint64_t unreported = unusable & ~record->unusable;
    record->settings.tried_at = mxh_clock_steady();
    if (read) {
        memcpy(record->settings.packed, packed, size);
        record->settings.size = size;
        record->unusable = unusable;
    }
    mxh_table_release(&slot);

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (unreported & MXH_BIT(id)) {
            mxh_log(MXH_LOG_WARNING,
                    "database %s: the setting mxheadless_%s is ignored: it takes %s", query->label,
                    mxh_setting_table[id].modx_key, modx.accepts[id]);
        }
    }
    return read;
}

/* Serves what is wanted by now, and says how many rows that was. */
static bool serve_wants(const query_t *query, int *served)
{
    mxh_slot_t slot;
    const record_t *record = lock_own_record(query, &slot);

    if (!record) {
        return true;
    }
    bool wants_settings = mxh_clock_steady() - record->settings.tried_at > MXH_REFRESH_AGE;
    const mxh_row_name_t *names = apr_pmemdup(query->pool, record->wanted, sizeof(record->wanted));
    *served = record->wanted_count;
    mxh_table_release(&slot);

    bool settings_read = !wants_settings || refresh_settings(query);
    return mxh_verdicts_read(&query->call->lookups->verdicts, query->db,
                             query->call->database.digest, names, *served, query->pool)
           && settings_read;
}

static void run_query(void *data, mxh_helper_t *helper)
{
    query_t query = {.call = data};
    apr_time_t began = mxh_clock_steady();
    int served = 0;
    mxh_slot_t slot;

    apr_pool_create(&query.pool, helper->pool);
    mxh_database_label(&query.call->database, query.label, sizeof(query.label));
    query.db = mxh_db_create(&query.call->database, MXH_DB_IMPATIENT);
    bool connected = mxh_db_connect(query.db);
    bool succeeded = connected && serve_wants(&query, &served);

    record_t *record = lock_own_record(&query, &slot);
    if (record) {
        apr_time_t now = mxh_clock_steady();
        bool log_failure = !succeeded && mxh_log_is_due(&record->logged_at);
        bool log_recovery = succeeded && record->failure_logged;

        served = MXH_MIN(served, record->wanted_count);
        record->wanted_count -= served;
        memmove(record->wanted, record->wanted + served,
                (apr_size_t)record->wanted_count * sizeof(mxh_row_name_t));
        record->runner = 0;
        record->is_slow = now - began > SLOW_AFTER;
        record->is_down = !connected;
        record->next_at = connected ? began + QUERY_INTERVAL : now + RETRY_INTERVAL;
        record->failure_logged = !succeeded && (record->failure_logged || log_failure);
        mxh_table_release(&slot);

        if (log_failure) {
            mxh_log(MXH_LOG_WARNING, "database %s: %s; the last known settings and keys stand",
                    query.label, mxh_db_error(query.db));
        }
        if (log_recovery) {
            mxh_log(MXH_LOG_NOTICE, "database %s answers again", query.label);
        }
    }
    mxh_db_destroy(query.db);
    apr_pool_destroy(query.pool);
}

static void want_row(record_t *record, const mxh_row_name_t *name)
{
    for (int i = 0; i < record->wanted_count; i++) {
        if (memcmp(&record->wanted[i], name, sizeof(*name)) == 0) {
            return;
        }
    }
    if (record->wanted_count < MAX_WANTED) {
        record->wanted[record->wanted_count++] = *name;
    }
}

static bool may_launch(record_t *record, apr_time_t now)
{
    if (!record->runner) {
        return now >= record->next_at;
    }
    if (now - record->launched_at > QUERY_INTERVAL && kill(record->runner, 0) != 0
        && errno == ESRCH) {
        return true;
    }
    record->is_slow = record->is_slow || now - record->launched_at > SLOW_AFTER;
    return now - record->launched_at > RETRY_INTERVAL;
}

static void launch(const mxh_lookup_t *lookup, bool is_slow)
{
    query_call_t call = {.lookups = lookup->lookups};

    /* Slow databases queue apart from their server's other ones. */
    mxh_database_from_layers(lookup->layers, &call.database);
    mxh_calls_start(lookup->lookups->queries,
                    &(mxh_call_t){run_query, &call, sizeof(call), call.database.server + is_slow});
}

/* Sees to it that a look-up is coming, for `name` too unless it is NULL. Returns when its result
 * may be there, or 0 if it is not worth waiting for. */
static apr_time_t ask_database(const mxh_lookup_t *lookup, const mxh_row_name_t *name)
{
    apr_time_t now = mxh_clock_steady();
    mxh_slot_t slot;
    record_t *record = lock_record(lookup->lookups, lookup->database, &slot);

    if (!record) {
        return 0;
    }
    if (name) {
        want_row(record, name);
    }
    bool launching = may_launch(record, now);
    if (launching) {
        record->runner = getpid();
        record->launched_at = now;
    }
    bool is_slow = record->is_slow;
    bool hopeless = is_slow || (record->is_down && !record->runner);
    bool log_slowness = is_slow && mxh_log_is_due(&record->logged_at);
    apr_time_t ready_at = record->runner ? now : record->next_at;
    record->failure_logged = record->failure_logged || log_slowness;
    mxh_table_release(&slot);

    if (launching) {
        launch(lookup, is_slow);
    }
    if (log_slowness) {
        mxh_database_t database;
        char label[128];

        mxh_database_from_layers(lookup->layers, &database);
        mxh_database_label(&database, label, sizeof(label));
        mxh_log(MXH_LOG_WARNING, "database %s is slow; the last known settings and keys stand",
                label);
    }
    return hopeless ? 0 : ready_at;
}

/* The result may come from any child, so waiting is polling, less often as time goes by. */
static bool pause_until(const mxh_lookup_t *lookup, apr_time_t ready_at)
{
    apr_time_t now = mxh_clock_steady(), left = lookup->started + MAX_WAIT - now;
    apr_interval_time_t pause = MXH_MAX(ready_at - now, 500 + (now - lookup->started) / 16);

    if (!ready_at || left <= 0) {
        return false;
    }
    apr_sleep(MXH_MIN(pause, left));
    return true;
}

static const known_settings_t *copy_settings(const mxh_lookup_t *lookup, apr_pool_t *pool)
{
    for (apr_size_t room = USUAL_SETTINGS_BYTES;;) {
        apr_size_t size = offsetof(known_settings_t, packed) + room;
        known_settings_t *known = apr_palloc(pool, size);

        if (!mxh_table_read(lookup->lookups->databases, lookup->database, 0, known, size)) {
            return NULL;
        }
        if (known->size <= room) {
            return known;
        }
        room = known->size;
    }
}

bool mxh_lookup_settings(const mxh_lookup_t *lookup, mxh_settings_t *settings, apr_pool_t *pool)
{
    const known_settings_t *known;
    apr_interval_time_t age;
    apr_time_t ready_at;

    do {
        known = copy_settings(lookup, pool);
        age = lookup->started - (known ? known->tried_at : 0);
        ready_at = age > MXH_REFRESH_AGE ? ask_database(lookup, NULL) : 0;
    } while (age > MXH_STALE_AGE && pause_until(lookup, ready_at));

    if (!known || !known->size) {
        return false;
    }
    mxh_settings_unpack(known->packed, settings);
    return true;
}

static bool verify(const mxh_lookup_t *lookup, const mxh_credential_t *credential,
                   mxh_identity_t *identity)
{
    mxh_row_name_t name;

    if (!mxh_row_name_make(credential->kind, credential->id, &name)) {
        return false;
    }
    for (apr_time_t now = lookup->started;; now = mxh_clock_steady()) {
        mxh_answer_t answer = mxh_verdicts_check(&lookup->lookups->verdicts, lookup->database,
                                                 &name, credential->secret, now, identity);
        apr_time_t ready_at = answer & MXH_WANTS_ROW ? ask_database(lookup, &name) : 0;

        if (!(answer & (MXH_IS_STALE | MXH_IS_PENDING))
            || !pause_until(lookup, answer & MXH_IS_PENDING ? now : ready_at)) {
            return answer & MXH_IS_VERIFIED;
        }
    }
}

bool mxh_lookup_identity(const mxh_lookup_t *lookup, const char *x_api_key,
                         const char *authorization, mxh_identity_t *identity)
{
    for (mxh_credential_kind_t kind = 0; kind < MXH_CREDENTIAL_KINDS; kind++) {
        mxh_credential_t credential;

        if (mxh_credential_find(kind, x_api_key, authorization, &credential)
            && verify(lookup, &credential, identity)) {
            return true;
        }
    }
    return false;
}
