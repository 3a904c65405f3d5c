#ifndef MXH_BUILD_H
#define MXH_BUILD_H

#include <apr.h>

/* Differs between any two builds whose settings table, records or code differ. */
apr_uint64_t mxh_build_digest(void);

#endif
