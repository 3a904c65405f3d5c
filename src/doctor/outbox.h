/* The part of the database's check that concerns subscriptions and their rows. */
#ifndef MXH_DOCTOR_OUTBOX_H
#define MXH_DOCTOR_OUTBOX_H

#include "doctor/doctor.h"

void mxh_doctor_check_outbox(mxh_doctor_t *doctor);

#endif
