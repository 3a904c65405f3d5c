/* "sites": where the caller's sites are, so that the command can tell which one it is in. */
#ifndef MXH_CONTROL_DIRECTORY_H
#define MXH_CONTROL_DIRECTORY_H

#include "control/operation.h"

extern const mxh_operation_t mxh_operation_sites;

#endif
