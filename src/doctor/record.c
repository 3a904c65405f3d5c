#include "doctor/record.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include <apr_strings.h>

#include "actions/deliveries.h"
#include "base/clock.h"

/* Only a request reads the file, and none may have come since it was mended. */
static bool stands(const mxh_seen_mistake_t *mistake)
{
    struct stat file;

    if (stat(mistake->path, &file) != 0) {
        return errno != ENOENT;
    }
    return MXH_SEC(file.st_ctim.tv_sec) + file.st_ctim.tv_nsec / 1000 <= mistake->seen_at;
}

void mxh_doctor_check_requests(mxh_doctor_t *doctor, mxh_site_t *site)
{
    char proxy[MXH_ADDRESS_TEXT_SIZE];
    mxh_seen_mistake_t mistake = {0};

    if (site->health.has_mistake && mxh_site_lock(site)) {
        mistake = site->mistake;
        mxh_site_unlock(site);
    }
    if (mistake.seen_at && stands(&mistake)) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "The API answers 500 for a mistake in %s, line %d: %s",
                        mistake.path, mistake.line, mistake.message);
        mxh_doctor_advise(doctor, "Mend that line. It takes effect at once.");
    }
    if (site->requests.has_untrusted_proxy) {
        mxh_address_format(&site->requests.untrusted_proxy, proxy);
        mxh_doctor_find(doctor, MXH_PROBLEM,
                        "All visitors behind %s share one rate limit: it sends X-Forwarded-For, "
                        "but is not a trusted proxy",
                        proxy);
        mxh_doctor_advise(
            doctor, "If it is your proxy, give the site \"MxHeadlessTrustedProxies %s\".", proxy);
    }
}

static void check_ceilings(mxh_doctor_t *doctor)
{
    const mxh_settings_t *ceiling = doctor->layers.ceiling;
    mxh_layers_t unbounded = doctor->layers;

    unbounded.ceiling = NULL;
    for (apr_uint64_t bits = ceiling ? ceiling->given : 0; bits;) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);
        const char *directive = mxh_setting_table[id].directive;
        const char *most = mxh_settings_format(ceiling, id, doctor->pool);

        if (!mxh_setting_is_switch(id)) {
            mxh_doctor_find(doctor, MXH_FINE, "The server's ceiling for %s is %s", directive, most);
        }
        else if (mxh_layers_given(&unbounded) & MXH_BIT(id)
                 && mxh_layers_value(&unbounded, id).number
                        != mxh_layers_value(&doctor->layers, id).number) {
            mxh_doctor_find(doctor, MXH_WARNING, "The server's ceiling keeps %s at %s", directive,
                            most);
            mxh_doctor_advise(doctor, "Only its administrator can raise that.");
        }
    }
}

/* The record has a .htaccess's word only where that leads to a database. */
static void check_mode(mxh_doctor_t *doctor, const mxh_site_t *site, const mxh_profile_t *profile)
{
    mxh_mode_t mode = profile->database.digest   ? mxh_layers_mode(&doctor->layers)
                      : site->requests.is_shadow ? MXH_SHADOW
                                                 : MXH_ON;

    if (mode == MXH_ON) {
        return;
    }
    mxh_doctor_find(doctor, MXH_PROBLEM, "The module is %s for %s, and refuses and sends nothing",
                    mode == MXH_SHADOW ? "in Shadow" : "Off", profile->directory);
    mxh_doctor_advise(
        doctor, "%s",
        mxh_layers_bound_switch(&doctor->layers, MXH_MODE, MXH_ON) == MXH_ON
            ? "Give the site \"MxHeadless On\". Outside a .htaccess that takes a reload."
            : "The server's ceiling allows no more: ask its administrator.");
}

void mxh_doctor_check_directives(mxh_doctor_t *doctor, const mxh_site_t *site,
                                 const mxh_profile_t *profile)
{
    const mxh_blob_t *ca_file = mxh_layers_value(&doctor->layers, MXH_WEBHOOK_CA_FILE).blob;

    check_mode(doctor, site, profile);
    check_ceilings(doctor);
    if (!profile->database.digest) {
        mxh_doctor_find(doctor, MXH_WARNING,
                        "httpd has no database for this site, so it sends no webhooks, and knows "
                        "neither its keys nor its settings");
        mxh_doctor_advise(doctor, "Give the site \"MxHeadlessDatabase modx\".");
    }
    if (ca_file->size && access(ca_file->data, R_OK) != 0) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "httpd cannot read %s", ca_file->data);
        mxh_doctor_advise(doctor, "Let httpd's user read the file of MxHeadlessWebhookCAFile.");
    }
}

static void check_backlog(mxh_doctor_t *doctor, const mxh_outbox_statistics_t *outbox)
{
    apr_int64_t failed = 0;
    bool has_pause = false;

    for (int i = 0; i < outbox->subscription_count; i++) {
        const mxh_subscription_statistics_t *subscription = &outbox->subscriptions[i];

        failed += MXH_MAX(subscription->failed, 0);
        if (subscription->state == MXH_SUBSCRIPTION_PAUSED) {
            mxh_doctor_find(doctor, MXH_WARNING, "Subscription " MXH_ID " is paused",
                            subscription->id);
            has_pause = true;
        }
    }
    if (failed) {
        mxh_doctor_find(doctor, MXH_WARNING, "%s failed for good",
                        mxh_deliveries_in_words(failed, doctor->pool));
    }
    /* The rows of a paused subscription wait on purpose. */
    if (outbox->overdue && outbox->oldest_on > 0
        && mxh_clock_unix() - outbox->oldest_on > MXH_STALL_SECONDS) {
        mxh_doctor_find(doctor, has_pause ? MXH_WARNING : MXH_PROBLEM,
                        "A delivery has been due for " MXH_ID " s",
                        mxh_clock_unix() - outbox->oldest_on);
    }
}

void mxh_doctor_check_figures(mxh_doctor_t *doctor, mxh_site_t *site)
{
    mxh_database_state_t state = site->health.state;

    if (!site->database || !mxh_site_lock(site)) {
        return;
    }
    const mxh_outbox_statistics_t *outbox = &site->outbox;
    if (state == MXH_DATABASE_AWAY) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "httpd cannot reach the database: %s",
                        site->login_failure.text);
    }
    else if (outbox->is_served && outbox->is_stalled) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "httpd cannot work on the outbox: %s",
                        outbox->errors[0].text);
    }
    else if (state == MXH_DATABASE_SLOW) {
        mxh_doctor_find(doctor, MXH_WARNING, "The database is slow");
    }
    else if (outbox->is_served && outbox->knows_backlog) {
        check_backlog(doctor, outbox);
    }
    mxh_site_unlock(site);
}
