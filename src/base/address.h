/* Addresses and networks as plain bytes, so that they can be hashed and kept in shared memory. */
#ifndef MXH_ADDRESS_H
#define MXH_ADDRESS_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/digest.h"
#include "base/text.h"

#define MXH_ADDRESS_TEXT_SIZE INET6_ADDRSTRLEN

/* IPv4 is held as ::ffff:a.b.c.d. */
typedef struct {
    unsigned char bytes[16];
} mxh_address_t;

typedef struct {
    mxh_address_t base;
    unsigned char bits; /* of 128, for IPv4 too */
} mxh_network_t;

typedef struct {
    const mxh_network_t *items;
    apr_size_t count;
} mxh_networks_t;

bool mxh_address_parse(mxh_span_t text, mxh_address_t *address);
bool mxh_address_from_socket(const struct sockaddr *socket, mxh_address_t *address);
char *mxh_address_format(const mxh_address_t *address, char text[MXH_ADDRESS_TEXT_SIZE]);
bool mxh_address_is_ipv4(const mxh_address_t *address);

/* The key of an address among those that have these three in common. */
static inline apr_uint64_t mxh_address_key(const mxh_address_t *address, apr_uint64_t first,
                                           apr_uint64_t second, apr_uint64_t third)
{
    const struct {
        mxh_address_t address;
        apr_uint64_t owner[3];
    } parts = {*address, {first, second, third}};

    return mxh_digest(&parts, sizeof(parts));
}

/* Turns a NAT64 address (64:ff9b::/96) into the IPv4 address that it stands for. */
void mxh_address_undo_nat64(mxh_address_t *address);

/* Zeroes all but the first `bits`. */
void mxh_address_mask(mxh_address_t *address, unsigned bits);

/* Global unicast, by the IANA special-purpose registries. */
bool mxh_address_is_global(const mxh_address_t *address);

/* An address, or an address with /bits. */
bool mxh_network_parse(mxh_span_t text, mxh_network_t *network);
bool mxh_networks_hold(mxh_networks_t networks, const mxh_address_t *address);
bool mxh_networks_cover(mxh_networks_t networks, const mxh_network_t *inner);

#endif
