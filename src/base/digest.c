#include "base/digest.h"

/* The module fills it with random bytes that outlive restarts. The command shares no memory, and
 * leaves it zero. */
mxh_digest_key_t mxh_digest_key;
