/* What is wrong with a site and how to mend it, as data: the command prints it, and the console
 * opens with it. Each check adds to the findings. */
#ifndef MXH_DOCTOR_H
#define MXH_DOCTOR_H

#include "modx/system_settings.h"

/* Longer than the PHP worker's minute, and than the service's slowest poll. */
#define MXH_STALL_SECONDS 240

typedef enum {
    MXH_FINE,
    MXH_WARNING, /* may be intended, or cannot be judged from here */
    MXH_PROBLEM
} mxh_grade_t;

/* Plain text, with the secrets of its URLs hidden. */
typedef struct {
    mxh_grade_t grade;
    const char *text;
    const char *advice; /* "" where all is fine */
} mxh_finding_t;

typedef struct {
    apr_pool_t *pool;
    apr_array_header_t *findings; /* mxh_finding_t */
    int counts[MXH_PROBLEM + 1];

    /* The caller's to set. */
    mxh_layers_t layers;
    bool knows_httpd;    /* the layers are httpd's, not a command's flags */
    bool is_for_browser; /* the advice names the console's buttons */

    /* From the check of the database. */
    mxh_db_t *db; /* only while that lasts */
    mxh_modx_t system;
    mxh_settings_t effective;
    const apr_array_header_t *subscribers; /* the active ones, or NULL where they are not known */
} mxh_doctor_t;

mxh_doctor_t *mxh_doctor_create(apr_pool_t *pool);

void mxh_doctor_find(mxh_doctor_t *doctor, mxh_grade_t grade, const char *format, ...)
    MXH_PRINTF(3, 4);

/* For the last finding. */
void mxh_doctor_advise(mxh_doctor_t *doctor, const char *format, ...) MXH_PRINTF(2, 3);

/* The same, for what the console has a button for: `button` is the advice in a browser. */
void mxh_doctor_advise_action(mxh_doctor_t *doctor, const char *button, const char *format, ...)
    MXH_PRINTF(3, 4);

#endif
