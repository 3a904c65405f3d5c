#include "limits/client.h"

#include <apr_lib.h>

static bool is_separator(char c)
{
    return c == ',' || c == '"' || mxh_is_blank(c);
}

static bool take_last_item(mxh_span_t *list, mxh_span_t *item)
{
    while (list->size && is_separator(list->data[list->size - 1])) {
        list->size--;
    }
    apr_size_t end = list->size;
    while (list->size && !is_separator(list->data[list->size - 1])) {
        list->size--;
    }
    *item = (mxh_span_t){list->data + list->size, end - list->size};
    return item->size > 0;
}

static mxh_span_t before(mxh_span_t text, char mark)
{
    const char *found = memchr(text.data, mark, text.size);

    return (mxh_span_t){text.data, found ? (apr_size_t)(found - text.data) : text.size};
}

/* With or without brackets, a zone and a port. */
static bool parse_item(mxh_span_t item, mxh_address_t *address)
{
    if (item.data[0] == '[') {
        return mxh_address_parse(before(before(mxh_span_after(item, 1), ']'), '%'), address);
    }
    item = before(item, '%');
    if (mxh_address_parse(item, address)) {
        return true;
    }
    while (item.size && apr_isdigit(item.data[item.size - 1])) {
        item.size--;
    }
    return item.size && item.data[--item.size] == ':' && mxh_address_parse(item, address);
}

void mxh_client_unwrap(mxh_address_t *client, const char *forwarded_for, mxh_networks_t trusted)
{
    mxh_span_t list = mxh_span(forwarded_for), item;
    mxh_address_t previous;

    while (mxh_networks_hold(trusted, client) && take_last_item(&list, &item)
           && parse_item(item, &previous)) {
        *client = previous;
    }
}

void mxh_client_group(mxh_address_t *client, unsigned ipv6_bits)
{
    mxh_address_undo_nat64(client);
    if (!mxh_address_is_ipv4(client)) {
        mxh_address_mask(client, ipv6_bits);
    }
}
