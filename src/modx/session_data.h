/* The text of a PHP session, as MODX keeps it in its table `session`. Visitors write parts of it.
 */
#ifndef MXH_SESSION_DATA_H
#define MXH_SESSION_DATA_H

#include "base/text.h"

/* The user who is logged in to `context`, or 0. It reads no further than it must, so the start of a
 * session will do. */
apr_uint32_t mxh_session_data_user(mxh_span_t data, mxh_span_t context);

#endif
