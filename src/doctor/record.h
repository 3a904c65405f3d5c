/* The checks of what only httpd knows: a site's record, and its directives. */
#ifndef MXH_DOCTOR_RECORD_H
#define MXH_DOCTOR_RECORD_H

#include "doctor/doctor.h"
#include "site/site.h"

/* What requests have come upon: a mistake in a .htaccess, or a proxy that is not trusted. */
void mxh_doctor_check_requests(mxh_doctor_t *doctor, mxh_site_t *site);

/* The doctor's layers, which are httpd's. */
void mxh_doctor_check_directives(mxh_doctor_t *doctor, const mxh_site_t *site,
                                 const mxh_profile_t *profile);

/* What the service last saw of the database and the outbox. It asks neither. */
void mxh_doctor_check_figures(mxh_doctor_t *doctor, mxh_site_t *site);

#endif
