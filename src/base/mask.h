/* Hides the secrets that URLs carry, in text that is shown, logged or stored as an error. */
#ifndef MXH_MASK_H
#define MXH_MASK_H

#include <stdarg.h>

#include "base/util.h"

/* A secret takes two bytes or more with what introduces it, and grows by two at most. */
#define MXH_MASKED_SIZE(length) (2 * (length) + 1)

/* Copies as much as fits, with *** for a login, and for a parameter's value that is long enough
 * to be a token or has a name like "secret". */
void mxh_mask_urls(char *out, apr_size_t capacity, const char *text);

/* Formats as APR does, masks the result, and cleans it as mxh_text_clean does. */
void mxh_mask_format(char *out, apr_size_t capacity, const char *format, va_list arguments)
    MXH_PRINTF(3, 0);

#endif
