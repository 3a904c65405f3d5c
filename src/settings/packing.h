#ifndef MXH_PACKING_H
#define MXH_PACKING_H

#include "settings/settings.h"

/* Settings as bytes without pointers: the given bits, then each value in order. Packing returns
 * the size, or 0 if they do not fit. Unpacked blobs point into `packed`, which is 8-byte aligned.
 */
apr_size_t mxh_settings_pack(const mxh_settings_t *settings, void *packed, apr_size_t capacity);
void mxh_settings_unpack(const void *packed, mxh_settings_t *settings);

#endif
