/* A MODX key, database parameters, and a value that is tried for every setting. */
#include "fuzz.h"
#include "settings/packing.h"

#include <jansson.h>

#include "modx/system_settings.h"

/* A value that is accepted means the same after it has been printed, and after packing. */
static void try_value(mxh_setting_id_t id, const char *text, apr_pool_t *pool)
{
    static apr_uint64_t packed[1024];
    mxh_settings_t settings = {0}, again = {0};

    mxh_modx_parse(&again, id, text, pool);
    if (mxh_settings_parse(&settings, id, text, pool)) {
        REQUIRE(!settings.given);
        return;
    }
    const char *shown = mxh_settings_format(&settings, id, pool);
    REQUIRE(!mxh_settings_parse(&again, id, shown, pool));
    REQUIRE(strcmp(mxh_settings_format(&again, id, pool), shown) == 0);
    if (mxh_settings_pack(&settings, packed, sizeof(packed))) {
        mxh_settings_unpack(packed, &again);
        REQUIRE(strcmp(mxh_settings_format(&again, id, pool), shown) == 0);
    }
}

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_settings_t settings = {0};
    mxh_database_t database;
    char label[24];

    REQUIRE(mxh_modx_find(lines[0]) <= MXH_SETTING_COUNT);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        try_value(id, lines[2], pool);
    }
    if (!mxh_database_set(&settings, "mysql", lines[1], pool)
        && mxh_database_from_layers(&(mxh_layers_t){.admin = &settings}, &database)) {
        mxh_database_label(&database, label, sizeof(label));

        json_t *as_utf8 = json_string(label);
        REQUIRE(as_utf8 && !strchr(label, '\x1b'));
        json_decref(as_utf8);
    }
}
