/* The console's side in the service's process: it checks the login, and then acts or reads.
 *
 * A question has the "proof" that httpd's own handler asks it, and either "is_administrator" or the
 * manager's "session". With a "form" it asks for an action, and else for the page of its "choice".
 * The answer is empty unless the asker "is_admitted". */
#ifndef MXH_CONSOLE_ANSWER_H
#define MXH_CONSOLE_ANSWER_H

#include "control/operation.h"

extern const mxh_operation_t mxh_console_operation;

const char *mxh_console_proof(apr_pool_t *pool);

#endif
