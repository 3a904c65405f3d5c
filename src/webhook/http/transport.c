#include "webhook/http/transport.h"

#include <locale.h>
#include <stdlib.h>

#include <apr_ring.h>

#include "base/clock.h"
#include "webhook/http/headers.h"
#include "webhook/http/kept_connections.h"
#include "webhook/http/options.h"

#define MAX_ANSWER_BYTES 65536
#define EXCERPT_BYTES 120

/* With the age of a connection, this bounds how long a name's former address is used. */
#define NAME_LIFETIME_SECONDS 30L

typedef struct attempt_t {
    APR_RING_ENTRY(attempt_t) link;
    CURL *easy;
    mxh_delivery_t *delivery; /* NULL once the attempt is over, and only its look-up goes on */
    mxh_policy_t policy;
    mxh_url_t url;
    mxh_kept_connections_t *connections;
    struct curl_slist *headers;
    bool has_former_secret; /* in those headers' signature */
    apr_time_t deadline;

    mxh_reach_t reach; /* over TLS, the kind of address that this pass may connect to */
    bool is_resolving, opened, met_unverified;
    char refused[MXH_ADDRESS_TEXT_SIZE];

    int status; /* once the final answer's head is complete */
    apr_size_t answer_size;
    char excerpt[EXCERPT_BYTES];
    char curl_error[CURL_ERROR_SIZE];
} attempt_t;

APR_RING_HEAD(attempt_ring_t, attempt_t);

struct mxh_transport_t {
    CURLM *multi;
    locale_t utf8; /* libcurl reads a host name in the locale's charset, and httpd's is ASCII */
    struct attempt_ring_t running, spare;
    mxh_kept_connections_t *connections;
    mxh_deliveries_t ended;
    apr_time_t pruned_at;
    apr_time_t deadline; /* no attempt has an earlier one; or 0 */
    bool has_new;
};

mxh_transport_t *mxh_transport_create(int max_connections)
{
    mxh_transport_t *transport = mxh_alloc(sizeof(*transport));

    if (!(transport->multi = curl_multi_init())) {
        abort();
    }
    curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, (long)max_connections);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    /* Or twenty slow names would hold up all others. */
    curl_multi_setopt(transport->multi, CURLMOPT_RESOLVE_THREADS_MAX, 2L * max_connections);
#endif
    transport->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    APR_RING_INIT(&transport->running, attempt_t, link);
    APR_RING_INIT(&transport->spare, attempt_t, link);
    return transport;
}

void mxh_transport_destroy(mxh_transport_t *transport)
{
    attempt_t *attempt = APR_RING_FIRST(&transport->spare);

    /* libcurl would wait for the look-ups that go on. The process is about to exit anyway. */
    if (!APR_RING_EMPTY(&transport->running, attempt_t, link)) {
        return;
    }
    while (attempt != APR_RING_SENTINEL(&transport->spare, attempt_t, link)) {
        attempt_t *next = APR_RING_NEXT(attempt, link);

        curl_easy_cleanup(attempt->easy);
        free(attempt);
        attempt = next;
    }
    mxh_kept_connections_close(&transport->connections, APR_INT64_MAX);
    curl_multi_cleanup(transport->multi);
    if (transport->utf8) {
        freelocale(transport->utf8);
    }
    mxh_deliveries_destroy(&transport->ended);
    free(transport);
}

static int start_resolving(void *resolver, void *reserved, void *data)
{
    attempt_t *attempt = data;

    (void)resolver, (void)reserved;
    attempt->is_resolving = !attempt->opened;
    return 0;
}

static curl_socket_t open_socket(void *data, curlsocktype purpose, struct curl_sockaddr *target)
{
    attempt_t *attempt = data;
    mxh_address_t address;

    (void)purpose;
    attempt->is_resolving = false;
    if (!attempt->delivery || !mxh_address_from_socket(&target->addr, &address)) {
        return CURL_SOCKET_BAD;
    }
    mxh_reach_t reach = mxh_policy_reach(&attempt->policy, &attempt->url, &address);
    if (reach == MXH_REACH_REFUSED) {
        mxh_address_format(&address, attempt->refused);
        return CURL_SOCKET_BAD;
    }
    if (attempt->url.is_https && reach != attempt->reach) {
        attempt->met_unverified = reach == MXH_REACH_UNVERIFIED;
        return CURL_SOCKET_BAD;
    }
    attempt->opened = true;
    return socket(target->family, target->socktype | SOCK_CLOEXEC, target->protocol);
}

static size_t read_header(const char *line, size_t one, size_t size, void *data)
{
    attempt_t *attempt = data;
    long status = 0;

    (void)one;
    if (size <= 2 && (*line == '\r' || *line == '\n')) {
        curl_easy_getinfo(attempt->easy, CURLINFO_RESPONSE_CODE, &status);
        attempt->status = status >= 200 ? (int)status : 0;
        attempt->answer_size = attempt->status ? 0 : attempt->answer_size + size;
        return size;
    }
    attempt->answer_size += attempt->status ? 0 : size;
    return attempt->answer_size <= MAX_ANSWER_BYTES ? size : 0;
}

/* A short body is read to its end, so that the connection can be kept. */
static size_t read_body(const char *bytes, size_t one, size_t size, void *data)
{
    attempt_t *attempt = data;

    (void)one;
    if (attempt->answer_size < EXCERPT_BYTES) {
        memcpy(attempt->excerpt + attempt->answer_size, bytes,
               MXH_MIN(size, EXCERPT_BYTES - attempt->answer_size));
    }
    attempt->answer_size += size;
    return attempt->answer_size <= MAX_ANSWER_BYTES ? size : 0;
}

static void start_pass(mxh_transport_t *transport, attempt_t *attempt, mxh_reach_t reach)
{
    const mxh_delivery_t *delivery = attempt->delivery;
    CURL *easy = attempt->easy;

    attempt->reach = reach;
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, attempt);
    curl_easy_setopt(easy, CURLOPT_SHARE, attempt->connections->share);
    mxh_options_set_common(easy, delivery->url.data, 0, attempt->curl_error);
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, NAME_LIFETIME_SECONDS);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, start_resolving);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, attempt);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, attempt->headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)delivery->payload.size);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, delivery->payload.data);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, attempt);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, attempt);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, read_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, attempt);
    if (attempt->url.is_https) {
        mxh_options_set_trust(easy, reach == MXH_REACH_VERIFIED, attempt->policy.ca_file);
    }
    if (curl_multi_add_handle(transport->multi, easy) != CURLM_OK) {
        abort();
    }
    transport->has_new = true;
}

/* Ends a delivery that needs no connection to fail. */
static bool is_sendable(mxh_delivery_t *delivery, const mxh_policy_t *policy, mxh_url_t *url)
{
    const char *fault = mxh_url_parse(delivery->url, url);
    const char *header_fault = mxh_headers_fault(delivery->headers);

    if (fault) {
        mxh_delivery_end(delivery, MXH_UNUSABLE, "Unsafe or missing webhook URL: %s", fault);
    }
    else if (!mxh_headers_take_event(delivery->event)) {
        mxh_delivery_end(delivery, MXH_UNUSABLE,
                         "The event name holds a line break or another control character");
    }
    else if (header_fault) {
        mxh_delivery_end(delivery, MXH_FAILED, "An extra header cannot be sent: %s", header_fault);
    }
    else if (!mxh_policy_allows_name(policy, url)) {
        delivery->is_guarded = true;
        mxh_delivery_end(delivery, MXH_FAILED, "Unsafe or missing webhook URL: %s is a local name",
                         url->host);
    }
    return delivery->outcome == MXH_UNSENT;
}

static attempt_t *take_attempt(mxh_transport_t *transport)
{
    attempt_t *attempt;

    if (APR_RING_EMPTY(&transport->spare, attempt_t, link)) {
        attempt = mxh_alloc(sizeof(*attempt));
        if (!(attempt->easy = curl_easy_init())) {
            abort();
        }
    }
    else {
        attempt = APR_RING_FIRST(&transport->spare);
        APR_RING_REMOVE(attempt, link);
        *attempt = (attempt_t){.easy = attempt->easy};
    }
    APR_RING_INSERT_TAIL(&transport->running, attempt, attempt_t, link);
    return attempt;
}

void mxh_transport_send(mxh_transport_t *transport, mxh_delivery_t *delivery,
                        const mxh_policy_t *policy)
{
    mxh_url_t url;

    if (delivery->outcome != MXH_UNSENT || !is_sendable(delivery, policy, &url)) {
        mxh_deliveries_push(&transport->ended, delivery);
        return;
    }
    attempt_t *attempt = take_attempt(transport);
    attempt->delivery = delivery;
    attempt->policy = *policy;
    attempt->url = url;
    attempt->connections = mxh_kept_connections_join(&transport->connections, policy);
    attempt->deadline = mxh_clock_steady() + MXH_MSEC(policy->timeout_ms);
    transport->deadline = mxh_clock_earlier(transport->deadline, attempt->deadline);
    attempt->headers = mxh_headers_make(delivery, delivery->secret);
    start_pass(transport, attempt, MXH_REACH_VERIFIED);
}

/* The status decides, whatever became of the body. */
static void judge_answer(const attempt_t *attempt)
{
    mxh_delivery_t *delivery = attempt->delivery;
    mxh_span_t body = {attempt->excerpt, MXH_MIN(attempt->answer_size, EXCERPT_BYTES)};
    char excerpt[EXCERPT_BYTES + 1];
    const char *location = NULL;
    curl_off_t retry_after = 0;

    curl_easy_getinfo(attempt->easy, CURLINFO_RETRY_AFTER, &retry_after);
    delivery->retry_after = MXH_MAX(retry_after, 0);
    delivery->status = attempt->status;
    if (attempt->status / 100 == 3) {
        curl_easy_getinfo(attempt->easy, CURLINFO_REDIRECT_URL, &location);
    }
    if (location) {
        mxh_delivery_end(delivery, MXH_FAILED, "HTTP %d: redirects to %s", attempt->status,
                         location);
        return;
    }
    mxh_text_clean(excerpt, sizeof(excerpt), mxh_span_trim(body));
    mxh_delivery_end(delivery, attempt->status / 100 == 2 ? MXH_DELIVERED : MXH_FAILED,
                     "HTTP %d%s%s", attempt->status, *excerpt ? ": " : "", excerpt);
}

static void judge_silence(const attempt_t *attempt, CURLcode code)
{
    if (*attempt->refused && !attempt->opened) {
        attempt->delivery->is_guarded = true;
        mxh_delivery_end(attempt->delivery, MXH_FAILED,
                         "Unsafe or missing webhook URL: %s is a private or reserved address",
                         attempt->refused);
    }
    else if (attempt->answer_size > MAX_ANSWER_BYTES) {
        mxh_delivery_end(attempt->delivery, MXH_FAILED, "The answer's headers exceed 64 KB");
    }
    else if (code == CURLE_OPERATION_TIMEDOUT && !*attempt->curl_error) {
        mxh_delivery_end(
            attempt->delivery, MXH_FAILED, "%s timed out after %" APR_INT64_T_FMT " milliseconds",
            attempt->is_resolving ? "Resolving" : "Operation", attempt->policy.timeout_ms);
    }
    else if (code == CURLE_OK) {
        mxh_delivery_end(attempt->delivery, MXH_FAILED, "The answer ended inside its headers");
    }
    else {
        mxh_delivery_end(attempt->delivery, MXH_FAILED, "%s",
                         *attempt->curl_error ? attempt->curl_error : curl_easy_strerror(code));
    }
}

static void hand_back(mxh_transport_t *transport, attempt_t *attempt)
{
    long sent_bytes = 0;

    if (attempt->status) {
        judge_answer(attempt);
        mxh_headers_mask(attempt->delivery->headers, attempt->delivery->error);
    }
    curl_easy_getinfo(attempt->easy, CURLINFO_REQUEST_SIZE, &sent_bytes);
    attempt->delivery->was_connected = sent_bytes > 0;
    mxh_deliveries_push(&transport->ended, attempt->delivery);
    attempt->delivery = NULL;
}

static void retire(mxh_transport_t *transport, attempt_t *attempt)
{
    curl_multi_remove_handle(transport->multi, attempt->easy);
    curl_easy_setopt(attempt->easy, CURLOPT_SHARE, NULL);
    curl_slist_free_all(attempt->headers);
    attempt->connections->users--;
    APR_RING_REMOVE(attempt, link);
    APR_RING_INSERT_HEAD(&transport->spare, attempt, attempt_t, link);
}

/* To end a transfer whose name is being resolved, libcurl may wait for the resolver, and all other
 * transfers with it. So such a one runs on without its delivery, and is refused a socket. */
static void cut_short(mxh_transport_t *transport, attempt_t *attempt)
{
    hand_back(transport, attempt);
    if (!attempt->is_resolving) {
        retire(transport, attempt);
    }
}

static void end_overdue(mxh_transport_t *transport, apr_time_t now)
{
    transport->deadline = 0;
    MXH_RING_EACH (attempt, &transport->running, attempt_t, link) {
        if (attempt->delivery && attempt->deadline > now) {
            transport->deadline = mxh_clock_earlier(transport->deadline, attempt->deadline);
        }
        else if (attempt->delivery) {
            *attempt->curl_error = '\0';
            if (!attempt->status) {
                judge_silence(attempt, CURLE_OPERATION_TIMEDOUT);
            }
            cut_short(transport, attempt);
        }
    }
}

static bool may_want_former_secret(const attempt_t *attempt)
{
    return attempt->delivery->former_secret.size && !attempt->has_former_secret
           && (attempt->status == 400 || attempt->status == 401 || attempt->status == 403);
}

static void start_pass_with_former_secret(mxh_transport_t *transport, attempt_t *attempt)
{
    curl_multi_remove_handle(transport->multi, attempt->easy);
    curl_slist_free_all(attempt->headers);
    attempt->headers = mxh_headers_make(attempt->delivery, attempt->delivery->former_secret);
    attempt->has_former_secret = true;
    attempt->status = 0;
    attempt->answer_size = 0;
    start_pass(transport, attempt, attempt->reach);
}

static void end_pass(mxh_transport_t *transport, CURL *easy, CURLcode code)
{
    void *data = NULL;

    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &data);
    attempt_t *attempt = data;

    if (!attempt->delivery) {
        retire(transport, attempt);
        return;
    }
    /* Whether to check the certificate depends on the address, which is known only now. The second
     * pass checks none, and may connect to nothing but such addresses. */
    if (attempt->met_unverified && !attempt->opened && attempt->reach == MXH_REACH_VERIFIED) {
        curl_multi_remove_handle(transport->multi, easy);
        start_pass(transport, attempt, MXH_REACH_UNVERIFIED);
        return;
    }
    if (may_want_former_secret(attempt)) {
        start_pass_with_former_secret(transport, attempt);
        return;
    }
    if (!attempt->status) {
        judge_silence(attempt, code);
    }
    hand_back(transport, attempt);
    retire(transport, attempt);
}

void mxh_transport_poll(mxh_transport_t *transport, struct curl_waitfd *descriptors, int count,
                        apr_interval_time_t max_wait)
{
    if (transport->deadline) {
        max_wait = MXH_MIN(max_wait, transport->deadline - mxh_clock_steady());
    }
    bool has_work = transport->has_new || transport->ended.count || max_wait <= 0;
    const CURLMsg *message;
    int unused;

    transport->has_new = false;
    curl_multi_poll(transport->multi, descriptors, (unsigned)count,
                    has_work ? 0 : (int)((max_wait + 999) / 1000), NULL);
    locale_t previous = uselocale(transport->utf8);
    curl_multi_perform(transport->multi, &unused);
    uselocale(previous);
    while ((message = curl_multi_info_read(transport->multi, &unused))) {
        end_pass(transport, message->easy_handle, message->data.result);
    }
    apr_time_t now = mxh_clock_steady();
    if (transport->deadline && now >= transport->deadline) {
        end_overdue(transport, now);
    }
    if (now - transport->pruned_at > MXH_SEC(1)) {
        transport->pruned_at = now;
        mxh_kept_connections_close(&transport->connections, now);
    }
}

void mxh_transport_wake(mxh_transport_t *transport)
{
    curl_multi_wakeup(transport->multi);
}

mxh_delivery_t *mxh_transport_take(mxh_transport_t *transport)
{
    return mxh_deliveries_pop(&transport->ended);
}

void mxh_transport_abort(mxh_transport_t *transport)
{
    MXH_RING_EACH (attempt, &transport->running, attempt_t, link) {
        if (attempt->delivery) {
            cut_short(transport, attempt);
        }
    }
}
