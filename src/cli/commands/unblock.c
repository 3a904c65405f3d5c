#include "cli/flags.h"
#include "cli/output.h"
#include "cli/running.h"

/* An IPv6 client may be written in brackets, or as the network that sites group it by. */
static bool read_address(mxh_cli_t *cli, mxh_address_t *address)
{
    mxh_span_t text = mxh_span_trim(mxh_span(cli->operands[0]));
    mxh_network_t network;

    if (text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']') {
        text = (mxh_span_t){text.data + 1, text.size - 2};
    }
    if (!mxh_network_parse(text, &network)
        || (mxh_address_is_ipv4(&network.base) && network.bits < 8 * sizeof(*address))) {
        return mxh_cli_misuse(
            cli, "\"%s\" is not one IP address: \"mxheadless status\" lists those that are blocked",
            mxh_flags_echo(cli->operands[0], cli->pool));
    }
    *address = network.base;
    return true;
}

static bool report(mxh_cli_t *cli, const json_t *answer, const char *address)
{
    const json_t *freed = json_object_get(answer, "freed");

    if (!mxh_json_number(answer, "sites")) {
        return mxh_cli_fail(cli, MXH_NO_SITES);
    }
    for (size_t i = 0; i < json_array_size(freed); i++) {
        const json_t *row = json_array_get(freed, i);

        mxh_cli_say("Unblocked %s at %s", mxh_json_text(row, "address"),
                    mxh_json_text(row, "site"));
    }
    if (mxh_json_number(answer, "left")) {
        return mxh_cli_fail(cli, "memcached is slow; sites that were not reached in time: " MXH_ID,
                            mxh_json_number(answer, "left"));
    }
    if (!json_array_size(freed)) {
        mxh_cli_say("%s was not blocked on this host", address);
    }
    return !mxh_json_is_true(answer, "is_unshared")
           || mxh_cli_fail(cli, "memcached did not answer, so other hosts may go on refusing it");
}

static bool run(mxh_cli_t *cli)
{
    char text[MXH_ADDRESS_TEXT_SIZE];
    mxh_address_t address;

    if (!read_address(cli, &address)) {
        return false;
    }
    const json_t *answer =
        mxh_running_demand(cli, json_pack("{ss ss}", "operation", "unblock", "address",
                                          mxh_address_format(&address, text)));
    return answer && report(cli, answer, text);
}

const mxh_command_t mxh_command_unblock = {
    .name = "unblock",
    .synopsis = "ADDRESS [FLAG]...",
    .summary = "Let a blocked address in again",
    .details =
        "It starts afresh at once, at all your sites, and on the hosts that share memcached.",
    .flags = MXH_FLAG(STATE),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
