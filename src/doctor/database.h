/* The checks that read a site's database: tables, rights, settings, subscriptions and backlog. */
#ifndef MXH_DOCTOR_DATABASE_H
#define MXH_DOCTOR_DATABASE_H

#include "doctor/doctor.h"

/* `db` is connected. It changes nothing, and waits for nothing else. */
void mxh_doctor_check_database(mxh_doctor_t *doctor, mxh_db_t *db);

/* Values that cannot be used. `place` says where they are. */
void mxh_doctor_check_values(mxh_doctor_t *doctor, const mxh_modx_t *modx, const char *place);

#endif
