/* The checks that go to the network, and so must not hold a database connection. */
#ifndef MXH_DOCTOR_RECEIVERS_H
#define MXH_DOCTOR_RECEIVERS_H

#include "actions/receivers.h"
#include "doctor/doctor.h"

/* Resolves the hosts of the doctor's subscribers, and asks the guard. It begins on none after
 * `deadline`, which is on the steady clock, or 0. Returns those that can be reached, as
 * const mxh_subscriber_t *. */
const apr_array_header_t *mxh_doctor_check_urls(mxh_doctor_t *doctor, const mxh_policy_t *policy,
                                                apr_time_t deadline);

void mxh_doctor_judge_ping(mxh_doctor_t *doctor, const mxh_subscriber_t *subscriber,
                           const mxh_delivery_t *ping);

#endif
