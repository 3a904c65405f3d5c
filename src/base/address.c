#include "base/address.h"

#include <arpa/inet.h>

#include <apr_lib.h>

#include "base/util.h"

#define IPV4_OFFSET 12
#define IPV4_BITS 96

/* clang-format off */
#define IPV4(a, b, c, bits) {{{[10] = 0xff, 0xff, a, b, c}}, IPV4_BITS + (bits)}
#define IPV6(bits, ...) {{{__VA_ARGS__}}, bits}
/* clang-format on */

static const mxh_network_t all_ipv4 = IPV4(0, 0, 0, 0);
static const mxh_network_t nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);
static const mxh_network_t ipv6_unicast = IPV6(3, 0x20);

/* Whole blocks: the few anycast services inside them receive no webhooks. */
static const mxh_network_t special_purpose[] = {
    IPV4(0, 0, 0, 8),                 /* this network */
    IPV4(10, 0, 0, 8),                /* private */
    IPV4(100, 64, 0, 10),             /* carrier-grade NAT */
    IPV4(127, 0, 0, 8),               /* loopback */
    IPV4(169, 254, 0, 16),            /* link-local */
    IPV4(172, 16, 0, 12),             /* private */
    IPV4(192, 0, 0, 24),              /* protocol assignments */
    IPV4(192, 0, 2, 24),              /* documentation */
    IPV4(192, 88, 99, 24),            /* 6to4 relays */
    IPV4(192, 168, 0, 16),            /* private */
    IPV4(198, 18, 0, 15),             /* benchmarking */
    IPV4(198, 51, 100, 24),           /* documentation */
    IPV4(203, 0, 113, 24),            /* documentation */
    IPV4(224, 0, 0, 3),               /* multicast, reserved, broadcast */
    IPV6(23, 0x20, 0x01),             /* protocol assignments, Teredo among them */
    IPV6(32, 0x20, 0x01, 0x0d, 0xb8), /* documentation */
    IPV6(16, 0x20, 0x02),             /* 6to4, which embeds any IPv4 address */
    IPV6(20, 0x3f, 0xff),             /* documentation */
};

static bool network_holds(const mxh_network_t *network, const mxh_address_t *address)
{
    unsigned whole = network->bits / 8, rest = network->bits % 8;

    /* ::/0 means every IPv6 address, not IPv4 as well. */
    if (network->bits < IPV4_BITS && mxh_address_is_ipv4(address)) {
        return false;
    }
    return memcmp(network->base.bytes, address->bytes, whole) == 0
           && (!rest || (network->base.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}

bool mxh_address_is_ipv4(const mxh_address_t *address)
{
    return memcmp(address->bytes, all_ipv4.base.bytes, IPV4_OFFSET) == 0;
}

bool mxh_address_parse(mxh_span_t text, mxh_address_t *address)
{
    char terminated[MXH_ADDRESS_TEXT_SIZE];

    if (text.size >= sizeof(terminated)) {
        return false;
    }
    memcpy(terminated, text.data, text.size);
    terminated[text.size] = '\0';
    *address = all_ipv4.base;
    return inet_pton(AF_INET, terminated, address->bytes + IPV4_OFFSET) == 1
           || inet_pton(AF_INET6, terminated, address->bytes) == 1;
}

bool mxh_address_from_socket(const struct sockaddr *socket, mxh_address_t *address)
{
    *address = all_ipv4.base;
    if (socket->sa_family == AF_INET) {
        memcpy(address->bytes + IPV4_OFFSET, &((const struct sockaddr_in *)socket)->sin_addr, 4);
        return true;
    }
    if (socket->sa_family == AF_INET6) {
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
        return true;
    }
    return false;
}

char *mxh_address_format(const mxh_address_t *address, char text[MXH_ADDRESS_TEXT_SIZE])
{
    if (mxh_address_is_ipv4(address)) {
        inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, text, MXH_ADDRESS_TEXT_SIZE);
    }
    else {
        inet_ntop(AF_INET6, address->bytes, text, MXH_ADDRESS_TEXT_SIZE);
    }
    return text;
}

void mxh_address_undo_nat64(mxh_address_t *address)
{
    if (memcmp(address->bytes, nat64.base.bytes, IPV4_OFFSET) == 0) {
        memcpy(address->bytes, all_ipv4.base.bytes, IPV4_OFFSET);
    }
}

void mxh_address_mask(mxh_address_t *address, unsigned bits)
{
    for (unsigned i = bits / 8; i < sizeof(address->bytes); i++) {
        address->bytes[i] &= i == bits / 8 ? 0xFF00U >> bits % 8 : 0;
    }
}

bool mxh_address_is_global(const mxh_address_t *address)
{
    mxh_address_t target = *address;

    mxh_address_undo_nat64(&target);
    return (mxh_address_is_ipv4(&target) || network_holds(&ipv6_unicast, &target))
           && !mxh_networks_hold((mxh_networks_t){special_purpose, MXH_COUNT(special_purpose)},
                                 &target);
}

bool mxh_network_parse(mxh_span_t text, mxh_network_t *network)
{
    const char *slash = memchr(text.data, '/', text.size);
    mxh_span_t address = {text.data, slash ? (apr_size_t)(slash - text.data) : text.size};
    unsigned bits = 128;

    if (!mxh_address_parse(address, &network->base)) {
        return false;
    }
    if (slash) {
        mxh_span_t digits = mxh_span_after(text, address.size + 1);

        if (digits.size < 1 || digits.size > 3) {
            return false;
        }
        bits = 0;
        for (apr_size_t i = 0; i < digits.size; i++) {
            if (!apr_isdigit(digits.data[i])) {
                return false;
            }
            bits = bits * 10 + (unsigned)(digits.data[i] - '0');
        }
        bits += memchr(address.data, ':', address.size) ? 0 : IPV4_BITS;
    }
    network->bits = (unsigned char)bits;
    mxh_address_mask(&network->base, bits);
    return bits <= 128;
}

bool mxh_networks_hold(mxh_networks_t networks, const mxh_address_t *address)
{
    return mxh_networks_cover(networks, &(mxh_network_t){*address, 128});
}

bool mxh_networks_cover(mxh_networks_t networks, const mxh_network_t *inner)
{
    for (apr_size_t i = 0; i < networks.count; i++) {
        if (networks.items[i].bits <= inner->bits
            && network_holds(&networks.items[i], &inner->base)) {
            return true;
        }
    }
    return false;
}
