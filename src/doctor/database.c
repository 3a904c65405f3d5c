#include "doctor/database.h"

#include "doctor/outbox.h"
#include "modx/login.h"
#include "webhook/store/outbox.h"
#include "webhook/store/subscriptions.h"

#define INSTALL_PACKAGE "Install or upgrade the mxHeadless package, and check the table prefix."

/* Returns whether the other checks have what they need. */
static bool check_tables(mxh_doctor_t *doctor)
{
    static const struct {
        const char *name, *columns;
        mxh_grade_t if_missing;
        const char *remedy;
    } tables[] = {
        {"system_settings", "`key`, `value`", MXH_PROBLEM,
         "Check the database and the table prefix."},
        {MXH_SUBSCRIPTIONS_TABLE, MXH_SUBSCRIPTION_COLUMNS, MXH_PROBLEM, INSTALL_PACKAGE},
        {MXH_DELIVERIES_TABLE, MXH_DELIVERY_COLUMNS, MXH_PROBLEM, INSTALL_PACKAGE},
        {"mxheadless_api_keys", "lookup_id, secret_hash, rate_limit_max, rate_limit_window",
         MXH_WARNING, "API keys get no quota of their own. " INSTALL_PACKAGE},
        {"mxheadless_oauth_clients", "id, rate_limit_max, rate_limit_window", MXH_WARNING,
         "OAuth tokens get no quota of their own. " INSTALL_PACKAGE},
        {"mxheadless_oauth_tokens", "token_id, token_hash, client_id", MXH_WARNING,
         "OAuth tokens get no quota of their own. " INSTALL_PACKAGE},
        {"session", "id, data", MXH_WARNING,
         "Logged-in users get no quota of their own: check the database user's rights."},
        {"manager_log", "id, `action`, item", MXH_WARNING,
         "Without it an editor's save is announced late: check the database user's rights."},
    };
    mxh_db_t *db = doctor->db;
    mxh_grade_t worst = MXH_FINE;

    for (apr_size_t i = 0; i < MXH_COUNT(tables); i++) {
        const char *table = mxh_db_table(db, doctor->pool, tables[i].name);

        if (!mxh_db_select(db, doctor->pool, "SELECT %s FROM %s LIMIT 0", tables[i].columns,
                           table)) {
            mxh_doctor_find(doctor, tables[i].if_missing, "Cannot read %s: %s", table,
                            mxh_db_error(db));
            mxh_doctor_advise(doctor, "%s", tables[i].remedy);
            worst = MXH_MAX(worst, tables[i].if_missing);
        }
    }
    if (worst == MXH_FINE) {
        mxh_doctor_find(doctor, MXH_FINE, "The tables are in place");
    }
    return worst != MXH_PROBLEM;
}

/* As MySQL words it for a server and for a transaction, and as SQLite does. */
static bool says_read_only(const char *error)
{
    return strcasestr(error, "read-only") || strcasestr(error, "read only")
           || strcasestr(error, "readonly");
}

static void check_rights(mxh_doctor_t *doctor)
{
    const mxh_outbox_t outbox = {.db = doctor->db};

    if (mxh_outbox_may_update(&outbox, doctor->pool)) {
        return;
    }
    if (says_read_only(mxh_db_error(doctor->db))) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "The database is read-only, so no webhook is sent: %s",
                        mxh_db_error(doctor->db));
        mxh_doctor_advise(doctor, "Make it writable, or name the primary server, not a replica.");
    }
    else {
        mxh_doctor_find(doctor, MXH_PROBLEM, "Cannot claim deliveries: %s",
                        mxh_db_error(doctor->db));
        mxh_doctor_advise(doctor, "Grant the database user UPDATE on %s.",
                          mxh_outbox_table(&outbox, doctor->pool));
    }
}

void mxh_doctor_check_values(mxh_doctor_t *doctor, const mxh_modx_t *modx, const char *place)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (modx->accepts[id]) {
            mxh_doctor_find(doctor, MXH_PROBLEM, "%s%s in %s cannot be used, and is ignored",
                            mxh_modx_key_prefix(id), mxh_setting_table[id].modx_key, place);
            mxh_doctor_advise(doctor, "Set it to %s.", modx->accepts[id]);
        }
    }
}

/* PHP prefers these to the system settings. A database made for trials has no such table. */
static void check_overrides(mxh_doctor_t *doctor, const char *table, const char *owner)
{
    mxh_db_t *db = doctor->db;
    const mxh_rows_t *rows = mxh_db_select(
        db, doctor->pool, "SELECT DISTINCT `key` FROM %s WHERE `key` LIKE 'mxheadless%%' LIMIT 100",
        mxh_db_table(db, doctor->pool, table));

    for (int i = 0; rows && i < rows->count; i++) {
        const char *key = mxh_db_text(rows->items[i][0]);

        if (mxh_modx_find(key) < MXH_SETTING_COUNT) {
            mxh_doctor_find(doctor, MXH_WARNING, "%s is set for a %s, which the module cannot see",
                            key, owner);
            mxh_doctor_advise(doctor,
                              "Make it a system setting: the module has one value for a site.");
        }
    }
}

static void check_logins(mxh_doctor_t *doctor)
{
    mxh_session_store_t store = mxh_login_store(&doctor->system.settings);

    if (store == MXH_SESSIONS_IN_FILES) {
        mxh_doctor_find(
            doctor, MXH_WARNING,
            "Logged-in users count as anonymous: sessions are files, which httpd cannot read");
    }
    else if (store == MXH_SESSIONS_WITH_EXTRA) {
        mxh_doctor_find(doctor, MXH_WARNING,
                        "Logged-in users count as anonymous, unless %s uses MODX's session table",
                        mxh_text(&doctor->system.settings, MXH_SESSION_HANDLER).data);
    }
    if (store != MXH_SESSIONS_IN_TABLE) {
        mxh_doctor_advise(doctor, "To give each a quota, set session_handler_class to "
                                  "MODX\\Revolution\\modSessionHandler.");
    }
}

/* Until the module is On, PHP's is the only one. */
static void check_limiter(mxh_doctor_t *doctor)
{
    bool counts = mxh_number(&doctor->effective, MXH_PHP_RATE_LIMIT);

    if (doctor->knows_httpd && mxh_layers_mode(&doctor->layers) != MXH_ON) {
        if (!counts) {
            mxh_doctor_find(doctor, MXH_PROBLEM,
                            "Nothing limits the API: PHP's rate limiter is off too");
            mxh_doctor_advise(doctor,
                              "Set mxheadless_rate_limit_enabled to 1 until the module is On.");
        }
    }
    else if (counts) {
        mxh_doctor_find(doctor, MXH_PROBLEM,
                        "PHP's rate limiter is still counting, beside the module's");
        mxh_doctor_advise_action(
            doctor, "In MODX's system settings, set mxheadless_rate_limit_enabled to No.",
            "Once the module is On, \"mxheadless adopt\" sets mxheadless_rate_limit_enabled to 0.");
    }
    else {
        mxh_doctor_find(doctor, MXH_FINE, "PHP's rate limiter is off");
    }
}

static void check_settings(mxh_doctor_t *doctor)
{
    const mxh_settings_t *effective = &doctor->effective;

    if (!mxh_modx_read(doctor->db, &doctor->system, doctor->pool)) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "Cannot read the settings: %s",
                        mxh_db_error(doctor->db));
        mxh_doctor_advise(doctor, "Check the database's own log.");
        return;
    }
    mxh_layers_resolve(&doctor->layers, &doctor->system.settings, &doctor->effective, doctor->pool);
    check_limiter(doctor);
    if (mxh_number(effective, MXH_PHP_ALLOW_PRIVATE)) {
        mxh_doctor_find(doctor, MXH_WARNING,
                        "The module ignores mxheadless_webhook_allow_private_urls");
        mxh_doctor_advise(doctor,
                          "Name private receivers in MxHeadlessWebhookAllowNetworks instead.");
    }
    if (mxh_number(effective, MXH_CACHE_ENABLED) && !mxh_number(effective, MXH_CACHE_TTL)) {
        mxh_doctor_find(
            doctor, MXH_PROBLEM,
            "Front ends cannot be kept fresh: mxheadless_cache_ttl is 0, so the package caches "
            "for ever");
        mxh_doctor_advise(
            doctor,
            "Set it above 0, or mxheadless_cache_enabled to 0 (No), and clear MODX's cache.");
    }
    mxh_doctor_check_values(doctor, &doctor->system, "the system settings");
    check_logins(doctor);
    check_overrides(doctor, "context_setting", "context");
    check_overrides(doctor, "user_settings", "user");
}

void mxh_doctor_check_database(mxh_doctor_t *doctor, mxh_db_t *db)
{
    doctor->db = db;
    if (check_tables(doctor)) {
        check_rights(doctor);
        check_settings(doctor);
        mxh_doctor_check_outbox(doctor);
    }
    doctor->db = NULL;
}
