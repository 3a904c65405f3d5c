#include "base/digest.h"

/* The module fills it with random bytes that outlive restarts. The command shares no memory, and
 * leaves it zero. */
unsigned char mxh_digest_key[APR_SIPHASH_KSIZE];
