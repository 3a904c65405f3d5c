/* The console's forms that change a site's database. */
#ifndef MXH_CHANGES_H
#define MXH_CHANGES_H

#include <jansson.h>

#include "actions/action.h"

typedef struct {
    const char *text;
    const char *secret; /* one that has come into force, even if the rest failed; or NULL */
} mxh_change_notice_t;

/* Does what the form's "do" names. False where it has failed. */
bool mxh_changes_make(mxh_action_t *action, const json_t *form, mxh_change_notice_t *notice);

/* The form's "id", or 0. */
apr_int64_t mxh_changes_id(const json_t *form);

#endif
