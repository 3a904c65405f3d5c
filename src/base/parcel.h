/* One message on a Unix socket that keeps messages apart, with descriptors. */
#ifndef MXH_PARCEL_H
#define MXH_PARCEL_H

#include <stdbool.h>

#include <apr.h>

#define MXH_PARCEL_DESCRIPTORS 3

typedef struct {
    int count;
    int items[MXH_PARCEL_DESCRIPTORS];
} mxh_descriptors_t;

/* It never waits, and the descriptors stay the caller's. */
bool mxh_parcel_send(int socket, const void *data, apr_size_t size,
                     const mxh_descriptors_t *descriptors);

/* Waits for one, and returns whether it has exactly that size. Either way, the caller closes what
 * came with it. */
bool mxh_parcel_receive(int socket, void *data, apr_size_t size, mxh_descriptors_t *descriptors);
void mxh_parcel_close(mxh_descriptors_t *descriptors);

#endif
