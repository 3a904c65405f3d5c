/* doctor, inside httpd. */
#ifndef MXH_EXAMINATION_H
#define MXH_EXAMINATION_H

#include "control/operation.h"
#include "doctor/doctor.h"

/* The findings for the inquiry's site, in its pool, with advice for a browser. They take one job,
 * and resolve the receivers' names, but send them nothing. */
const mxh_doctor_t *mxh_examine_for_console(mxh_inquiry_t *inquiry);

/* "settings" gives a site's directives for sending, and its prefix. "doctor" adds its findings.
 * "check" gives the worst that the records of the caller's sites show. */
extern const mxh_operation_t mxh_operation_settings, mxh_operation_doctor, mxh_operation_check;

#endif
