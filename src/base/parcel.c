#include "base/parcel.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(MXH_PARCEL_DESCRIPTORS * sizeof(int))];
} control_t;

bool mxh_parcel_send(int socket, const void *data, apr_size_t size,
                     const mxh_descriptors_t *descriptors)
{
    apr_size_t bytes = (apr_size_t)descriptors->count * sizeof(int);
    control_t control = {.room = ""};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = bytes ? CMSG_SPACE(bytes) : 0};

    control.header.cmsg_len = CMSG_LEN(bytes);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.room + CMSG_LEN(0), descriptors->items, bytes);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

bool mxh_parcel_receive(int socket, void *data, apr_size_t size, mxh_descriptors_t *descriptors)
{
    control_t control = {.room = ""};
    /* The length has no padding, into which the kernel would put one more. */
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(descriptors->items))};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);

    descriptors->count = 0;
    if (received >= 0 && control.header.cmsg_type == SCM_RIGHTS) {
        descriptors->count = (int)((control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(descriptors->items, control.room + CMSG_LEN(0), sizeof(descriptors->items));
    }
    return received == (ssize_t)size;
}

void mxh_parcel_close(mxh_descriptors_t *descriptors)
{
    while (descriptors->count) {
        close(descriptors->items[--descriptors->count]);
    }
}
