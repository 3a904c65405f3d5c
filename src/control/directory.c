#include "control/directory.h"

static json_t *describe(mxh_site_t *site)
{
    char name[MXH_FULL_NAME_SIZE], label[MXH_PATH_SIZE] = "";
    mxh_profile_t profile;

    if (!mxh_site_read_profile(site, &profile)) {
        return NULL;
    }
    const mxh_database_t *database = &profile.database;
    if (database->digest && !database->is_from_files) {
        mxh_database_label(database, label, sizeof(label));
    }
    return json_pack(
        "{sI so so so so sb sb}", "id", (json_int_t)profile.id, "name",
        mxh_json_line(mxh_site_name(site, name)), "directory",
        mxh_json_line(database->is_from_files ? database->place.directory : profile.home),
        "database", mxh_json_line(label), "table_prefix", mxh_json_line(database->table_prefix),
        "has_database", database->digest != 0, "is_served", site->outbox.is_served);
}

static json_t *answer_sites(mxh_inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->host->registry;
    json_t *sites = json_array();

    for (int index = 0; index < registry->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(registry, index);

        if (site && mxh_inquiry_sees(inquiry, site)) {
            json_array_append_new(sites, describe(site));
        }
    }
    return json_pack("{so}", "sites", sites);
}

const mxh_operation_t mxh_operation_sites = {"sites", MXH_ACCESS_ANYONE, answer_sites};
