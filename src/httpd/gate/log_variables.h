/* The variables for LogFormat. */
#ifndef MXH_LOG_VARIABLES_H
#define MXH_LOG_VARIABLES_H

#include "httpd/gate/request.h"

/* With NULL it removes them: a ban may go by the log, and a tenant's SetEnv could forge a line. */
void mxh_log_variables_set(request_rec *r, const mxh_request_t *state);

#endif
