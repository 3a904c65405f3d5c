#include "control/examination.h"

#include "base/clock.h"
#include "doctor/database.h"
#include "doctor/receivers.h"
#include "doctor/record.h"

#define RESOLVING_PATIENCE MXH_SEC(2)

static bool check_database(void *data, const mxh_workplace_t *workplace)
{
    mxh_doctor_t *doctor = data;
    mxh_settings_t *options = apr_pcalloc(doctor->pool, sizeof(*options));

    mxh_site_login_add_options(workplace->login, options, doctor->pool);
    doctor->layers.config_file = options;
    mxh_doctor_find(doctor, MXH_FINE, "httpd is connected to the database");
    mxh_doctor_check_database(doctor, workplace->db);
    /* Some of its statements fail on a healthy site too. */
    return false;
}

/* Returns whether it has checked the database. */
static bool examine(mxh_inquiry_t *inquiry, const mxh_site_view_t *view, mxh_doctor_t *doctor)
{
    doctor->layers = view->layers;
    doctor->knows_httpd = true;
    mxh_doctor_check_requests(doctor, inquiry->site);
    mxh_doctor_check_directives(doctor, inquiry->site, &view->profile);
    if (!view->profile.database.digest) {
        return false;
    }
    if (mxh_inquiry_run_job(inquiry, check_database, doctor)) {
        return true;
    }
    mxh_doctor_find(doctor, MXH_PROBLEM, "httpd cannot use the database: %s", inquiry->error);
    mxh_doctor_advise(doctor, "Check that the server runs, and the login in %s.",
                      view->profile.database.is_from_files ? "MODX's config file"
                      : view->profile.database.is_tenants  ? "MxHeadlessDatabaseLogin"
                                                           : "MxHeadlessDatabase");
    inquiry->error = NULL;
    return false;
}

const mxh_doctor_t *mxh_examine_for_console(mxh_inquiry_t *inquiry)
{
    const mxh_site_view_t *view = mxh_inquiry_view(inquiry, inquiry->site);
    mxh_doctor_t *doctor = mxh_doctor_create(inquiry->pool);

    doctor->is_for_browser = true;
    if (view && examine(inquiry, view, doctor)) {
        mxh_policy_t policy = mxh_policy_from_settings(&view->settings);

        mxh_doctor_check_urls(doctor, &policy, mxh_clock_steady() + RESOLVING_PATIENCE);
    }
    return doctor;
}

static const mxh_site_view_t *view_of(mxh_inquiry_t *inquiry)
{
    const mxh_site_view_t *view = mxh_inquiry_view(inquiry, inquiry->site);

    return view ? view : mxh_inquiry_fail(inquiry, "httpd's configuration no longer has this site");
}

/* By directive, as a user would type them. */
static json_t *describe_settings(const mxh_site_view_t *view, apr_pool_t *pool)
{
    static const mxh_setting_id_t told[] = {MXH_WEBHOOK_ALLOW_PRIVATE, MXH_WEBHOOK_ALLOW_NETWORKS,
                                            MXH_WEBHOOK_CA_FILE, MXH_WEBHOOK_TIMEOUT};
    json_t *settings = json_object();

    for (apr_size_t i = 0; i < MXH_COUNT(told); i++) {
        if (mxh_layers_given(&view->layers) & MXH_BIT(told[i])) {
            json_object_set_new(settings, mxh_setting_table[told[i]].directive,
                                json_string(mxh_settings_format(&view->settings, told[i], pool)));
        }
    }
    if (view->profile.has_prefix) {
        json_object_set_new(settings, mxh_setting_table[MXH_PREFIX].directive,
                            json_string(*view->profile.prefix ? view->profile.prefix : "/"));
    }
    return settings;
}

static json_t *answer_settings(mxh_inquiry_t *inquiry)
{
    const mxh_site_view_t *view = view_of(inquiry);

    return view ? json_pack("{so}", "settings", describe_settings(view, inquiry->pool)) : NULL;
}

static json_t *answer_doctor(mxh_inquiry_t *inquiry)
{
    const mxh_site_view_t *view = view_of(inquiry);
    mxh_doctor_t *doctor = mxh_doctor_create(inquiry->pool);

    if (!view) {
        return NULL;
    }
    bool has_checked = examine(inquiry, view, doctor);
    json_t *findings = json_array();
    for (int i = 0; i < doctor->findings->nelts; i++) {
        const mxh_finding_t *finding = &APR_ARRAY_IDX(doctor->findings, i, mxh_finding_t);

        json_array_append_new(findings, json_pack("{si so so}", "grade", finding->grade, "text",
                                                  mxh_json_line(finding->text), "advice",
                                                  mxh_json_line(finding->advice)));
    }
    return json_pack("{so so sb sb sb sb}", "settings", describe_settings(view, inquiry->pool),
                     "findings", findings, "has_checked_database", has_checked, "has_mistake",
                     (int)inquiry->site->health.has_mistake, "is_shadow",
                     (int)inquiry->site->requests.is_shadow, "has_untrusted_proxy",
                     (int)inquiry->site->requests.has_untrusted_proxy);
}

static json_t *answer_check(mxh_inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->host->registry;
    mxh_doctor_t *doctor = mxh_doctor_create(inquiry->pool);
    mxh_finding_t worst = {MXH_FINE, "", ""};
    char name[MXH_FULL_NAME_SIZE] = "";
    int sites = 0;

    for (int index = 0, judged = 0; index < registry->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(registry, index);

        if (!site || !mxh_inquiry_sees(inquiry, site)) {
            continue;
        }
        sites++;
        mxh_doctor_check_requests(doctor, site);
        mxh_doctor_check_figures(doctor, site);
        for (; judged < doctor->findings->nelts; judged++) {
            if (APR_ARRAY_IDX(doctor->findings, judged, mxh_finding_t).grade > worst.grade) {
                worst = APR_ARRAY_IDX(doctor->findings, judged, mxh_finding_t);
                mxh_site_name(site, name);
            }
        }
    }
    return json_pack("{si sb si si so so}", "sites", sites, "sees_all",
                     mxh_inquiry_sees_all(inquiry), "problems", doctor->counts[MXH_PROBLEM],
                     "warnings", doctor->counts[MXH_WARNING], "name", mxh_json_line(name), "worst",
                     mxh_json_line(worst.text));
}

const mxh_operation_t mxh_operation_settings = {"settings", MXH_ACCESS_OWNER, answer_settings};
const mxh_operation_t mxh_operation_doctor = {"doctor", MXH_ACCESS_OWNER, answer_doctor};
const mxh_operation_t mxh_operation_check = {"check", MXH_ACCESS_ANYONE, answer_check};
