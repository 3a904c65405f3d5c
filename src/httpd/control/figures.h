/* "status" and "top": the figures of the sites that the caller may see. One that is not known is
 * null. */
#ifndef MXH_CONTROL_FIGURES_H
#define MXH_CONTROL_FIGURES_H

#include "control/operation.h"

extern const mxh_operation_t mxh_operation_status, mxh_operation_top;

#endif
