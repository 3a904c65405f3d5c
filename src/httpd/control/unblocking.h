/* "unblock": lets an address in again at every site that the caller may see. */
#ifndef MXH_CONTROL_UNBLOCKING_H
#define MXH_CONTROL_UNBLOCKING_H

#include "control/operation.h"

extern const mxh_operation_t mxh_operation_unblock;

#endif
