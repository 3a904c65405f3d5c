/* Answering on the socket, in the process that hosts the service and for as long as it does.
 *
 * One thread takes connections and reads questions, so a caller that says nothing holds no thread.
 * Each whole question then gets a helper, within its user's share and its site's account's. */
#ifndef MXH_CONTROL_SERVER_H
#define MXH_CONTROL_SERVER_H

#include "control/operation.h"

/* At most once in a process. `listener` does not block, and stays the caller's. */
bool mxh_control_start(int listener, const mxh_control_host_t *host);

/* Whether a question is being answered. */
bool mxh_control_is_busy(void);

/* Leaves further questions to the next process. Returns whether all that it took are answered. */
bool mxh_control_let_go(void);

#endif
