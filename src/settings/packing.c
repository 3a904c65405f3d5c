#include "settings/packing.h"

#include <apr_general.h>

static apr_size_t blob_bytes(const mxh_blob_t *blob)
{
    return sizeof(*blob) + blob->size + 1;
}

apr_size_t mxh_settings_pack(const mxh_settings_t *settings, void *packed, apr_size_t capacity)
{
    apr_size_t used = sizeof(settings->given);

    memcpy(packed, &settings->given, used);
    for (apr_uint64_t bits = settings->given; bits;) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);
        const mxh_value_t *value = &settings->values[id];
        bool is_blob = mxh_setting_is_blob(id);
        apr_size_t size = is_blob ? blob_bytes(value->blob) : sizeof(value->number);

        if (used + APR_ALIGN_DEFAULT(size) > capacity) {
            return 0;
        }
        memcpy((char *)packed + used, is_blob ? (const void *)value->blob : &value->number, size);
        used += APR_ALIGN_DEFAULT(size);
    }
    return used;
}

void mxh_settings_unpack(const void *packed, mxh_settings_t *settings)
{
    const char *next = (const char *)packed + sizeof(settings->given);

    memcpy(&settings->given, packed, sizeof(settings->given));
    for (apr_uint64_t bits = settings->given; bits;) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);

        if (mxh_setting_is_blob(id)) {
            settings->values[id].blob = (const mxh_blob_t *)next;
            next += APR_ALIGN_DEFAULT(blob_bytes(settings->values[id].blob));
        }
        else {
            memcpy(&settings->values[id].number, next, sizeof(apr_int64_t));
            next += sizeof(apr_int64_t);
        }
    }
}
