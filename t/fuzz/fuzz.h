/* What the libFuzzer targets share. Each defines fuzz_one, and states with REQUIRE what must hold
 * for any input. */
#ifndef MXH_FUZZ_H
#define MXH_FUZZ_H

#include <stdlib.h>

#include <apr_strings.h>

#include "settings/values.h"

#define FUZZ_LINES 3
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* The input cut at its first two line feeds, and empty where it has fewer. Each line is allocated
 * alone, so that a read past its end is caught. */
void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool);

#endif
