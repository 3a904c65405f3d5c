#include "httpd/gate/probe_answer.h"

#include "limits/probe_words.h"

#define LIMIT_HEADER "X-RateLimit-Limit"

static void say(request_rec *r, const char *word, bool holds)
{
    if (holds) {
        apr_table_mergen(r->headers_out, MXH_PROBE_HEADER, word);
    }
}

void mxh_probe_answer(request_rec *r, const mxh_decision_t *decision)
{
    const mxh_request_t *state = decision->state;

    if (!apr_table_get(r->headers_in, MXH_PROBE_HEADER)) {
        return;
    }
    /* Where mod_remoteip has replaced the address, the proxy has been dealt with. */
    bool is_forwarded =
        decision->headers.forwarded_for && r->useragent_addr == r->connection->client_addr;

    apr_table_setn(r->headers_out, MXH_PROBE_HEADER,
                   state->is_shadow ? MXH_PROBE_SHADOW : MXH_PROBE_ON);
    say(r, MXH_PROBE_COUNTED, state->has_quota);
    say(r, MXH_PROBE_SETTINGS, decision->knows_modx);
    say(r, MXH_PROBE_UNTRUSTED_PROXY, state->has_quota && is_forwarded && !decision->via_proxy);
    say(r, MXH_PROBE_PHP_COUNTED,
        apr_table_get(r->headers_out, LIMIT_HEADER)
            || apr_table_get(r->err_headers_out, LIMIT_HEADER));
}
