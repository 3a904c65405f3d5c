#include "webhook/events/event_names.h"

#include <apr_cstr.h>
#include <apr_lib.h>
#include <apr_strings.h>

#include "base/util.h"
#include "webhook/events/event.h"

/* With ".created", what the column of events holds. */
#define MAX_OBJECT_BYTES 120

static void add_once(apr_array_header_t *names, const char *name)
{
    for (int i = 0; i < names->nelts; i++) {
        if (strcmp(APR_ARRAY_IDX(names, i, const char *), name) == 0) {
            return;
        }
    }
    APR_ARRAY_PUSH(names, const char *) = name;
}

static bool is_object_name(const char *name)
{
    for (const char *c = name; *c; c++) {
        if (!apr_isalnum(*c) && !strchr("_-.", *c)) {
            return false;
        }
    }
    return *name && strlen(name) <= MAX_OBJECT_BYTES;
}

const char *mxh_event_names_add(apr_array_header_t *names, mxh_span_t word)
{
    static const char *const actions[] = {"created", "updated", "deleted"};
    char *typed = apr_pstrmemdup(names->pool, word.data, word.size), *dot = strrchr(typed, '.');
    bool is_known = false;

    if (strcmp(typed, "*") == 0) {
        add_once(names, typed);
        return NULL;
    }
    if (apr_cstr_casecmp(typed, MXH_SITE_REFRESHED) == 0 || strcmp(typed, "site.*") == 0) {
        add_once(names, MXH_SITE_REFRESHED);
        return NULL;
    }
    if (!dot) {
        return "a name is OBJECT.ACTION, such as resources.updated";
    }
    *dot = '\0';
    if (!is_object_name(typed)) {
        return "an object's name is up to 120 Latin letters, digits, _ and -, with no pattern";
    }
    if (apr_cstr_casecmp(typed, "resource") == 0) {
        return "the object is called resources";
    }
    /* Other objects are named by the extras that register them, in any case. */
    const char *object = apr_cstr_casecmp(typed, "resources") == 0 ? "resources" : typed;
    for (apr_size_t i = 0; i < MXH_COUNT(actions); i++) {
        if (strcmp(dot + 1, "*") == 0 || apr_cstr_casecmp(dot + 1, actions[i]) == 0) {
            add_once(names, apr_pstrcat(names->pool, object, ".", actions[i], NULL));
            is_known = true;
        }
    }
    return is_known ? NULL
                    : "the actions are created, updated and deleted, and for site, refreshed";
}
