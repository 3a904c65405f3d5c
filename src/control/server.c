#include "control/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/calls.h"
#include "base/clock.h"
#include "base/share.h"

#define MAX_CALLERS 64 /* whose question has yet to arrive */
#define MAX_INQUIRIES 32
#define ACCEPTS_IN_A_STEP 16

/* Of 32, alone: 24 for a user, since httpd's asks for all consoles, and 7 for an account. */
#define USER_WEIGHT 3
#define ACCOUNT_WEIGHT (1. / 4)

#define QUESTION_PATIENCE MXH_SEC(2)
#define ANSWER_PATIENCE MXH_SEC(2)
#define LONGEST_WAIT_MS 500
#define PAUSE_WITHOUT_DESCRIPTORS MXH_MSEC(100)

typedef struct {
    int socket;
    uid_t user;
    apr_time_t deadline;
    mxh_inflow_t inflow;
} caller_t;

/* The listening thread fills one in, and its helper gives it back. */
typedef struct {
    atomic_bool is_taken;
    uid_t user;
    apr_uint64_t account;
    int socket;
    const mxh_operation_t *operation;
    mxh_inquiry_t inquiry;
} desk_t;

static struct {
    mxh_control_host_t host;
    int listener;
    mxh_channel_t stop;
    mxh_calls_t *helpers;
    atomic_bool is_listening, lets_go;
    caller_t callers[MAX_CALLERS];
    int caller_count;
    desk_t desks[MAX_INQUIRIES];
} server;

/* Ends the inquiry. `answer` is NULL where that has failed. */
static void reply(int socket, mxh_inquiry_t *inquiry, json_t *answer, apr_time_t deadline)
{
    if (mxh_json_keep(answer, inquiry->pool)
        && mxh_wire_send(socket, answer, MXH_MAX_ANSWER_BYTES, deadline) == APR_ENOSPC) {
        answer = mxh_inquiry_fail(inquiry, "the answer is too long");
    }
    if (!answer) {
        json_t *error = mxh_json_line(inquiry->error ? inquiry->error : "the answer is not UTF-8");

        mxh_wire_send(socket, mxh_json_keep(json_pack("{so}", "error", error), inquiry->pool),
                      MXH_MAX_ANSWER_BYTES, deadline);
    }
    close(socket);
    apr_pool_destroy(inquiry->pool);
}

static void attend(void *data, mxh_helper_t *helper)
{
    desk_t *desk = &server.desks[*(const int *)data];
    json_t *answer = desk->operation->answer(&desk->inquiry);

    (void)helper;
    reply(desk->socket, &desk->inquiry, answer, mxh_clock_steady() + ANSWER_PATIENCE);
    desk->is_taken = false;
}

/* The index of a free one, or -1 where the caller has had its share. */
static int find_desk(uid_t user, apr_uint64_t account)
{
    int found = -1, unused = 0, of_user = 0, of_account = 0;

    for (int i = 0; i < MAX_INQUIRIES; i++) {
        const desk_t *desk = &server.desks[i];

        if (desk->is_taken) {
            of_user += desk->user == user;
            of_account += desk->user == user && desk->account == account;
        }
        else {
            found = i;
            unused++;
        }
    }
    return mxh_share_allows(of_user, unused, USER_WEIGHT)
                   && mxh_share_allows(of_account, unused, ACCOUNT_WEIGHT)
               ? found
               : -1;
}

static bool hand_over(int socket, const mxh_operation_t *operation, const mxh_inquiry_t *inquiry)
{
    apr_uint64_t account = operation->access == MXH_ACCESS_OWN_CHECK ? inquiry->site->account : 0;
    int index = find_desk(inquiry->user, account);

    if (index < 0) {
        return false;
    }
    server.desks[index] = (desk_t){true, inquiry->user, account, socket, operation, *inquiry};
    if (!mxh_calls_start(server.helpers, &(mxh_call_t){attend, &index, sizeof(index), 0})) {
        server.desks[index].is_taken = false;
        return false;
    }
    return true;
}

/* A refusal is short, and goes out without waiting. */
static void take_question(caller_t *caller, apr_status_t status)
{
    mxh_inquiry_t inquiry = {
        .host = &server.host, .pool = mxh_pool_create("mxh_inquiry"), .user = caller->user};
    const mxh_operation_t *operation = NULL;

    if (status == APR_ENOSPC) {
        mxh_inquiry_fail(&inquiry, "the question is too long");
    }
    else if (status != APR_SUCCESS
             || !(inquiry.question = mxh_wire_take(&caller->inflow, inquiry.pool))) {
        mxh_inquiry_fail(&inquiry, "the question is not a JSON object");
    }
    else if ((operation = mxh_inquiry_admit(&inquiry))) {
        if (hand_over(caller->socket, operation, &inquiry)) {
            return;
        }
        mxh_inquiry_fail(&inquiry, "httpd is busy with other questions: try again");
    }
    reply(caller->socket, &inquiry, NULL, 0);
}

static void forget(caller_t *caller)
{
    mxh_wire_discard(&caller->inflow);
    *caller = server.callers[--server.caller_count];
}

static void hang_up(caller_t *caller)
{
    close(caller->socket);
    forget(caller);
}

static void hear(caller_t *caller)
{
    apr_status_t status = mxh_wire_read(caller->socket, &caller->inflow, MXH_MAX_QUESTION_BYTES);

    if (status != APR_EAGAIN) {
        take_question(caller, status);
        forget(caller);
    }
}

/* The oldest of the user who has most. */
static caller_t *least_deserving(void)
{
    caller_t *chosen = server.callers;
    int most = 0;

    for (caller_t *caller = server.callers; caller < server.callers + MAX_CALLERS; caller++) {
        int held = 0;

        for (int i = 0; i < MAX_CALLERS; i++) {
            held += server.callers[i].user == caller->user;
        }
        if (held > most || (held == most && caller->deadline < chosen->deadline)) {
            chosen = caller;
            most = held;
        }
    }
    return chosen;
}

static bool accept_caller(void)
{
    int socket = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;

    if (socket < 0) {
        if (errno != EAGAIN) {
            apr_sleep(PAUSE_WITHOUT_DESCRIPTORS);
        }
        return false;
    }
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) != 0) {
        close(socket);
        return true;
    }
    if (server.caller_count == MAX_CALLERS) {
        hang_up(least_deserving());
    }
    server.callers[server.caller_count++] = (caller_t){
        .socket = socket, .user = peer.uid, .deadline = mxh_clock_steady() + QUESTION_PATIENCE};
    return true;
}

static void step(void)
{
    struct pollfd watched[MAX_CALLERS + 2];
    int count = server.caller_count;

    for (int i = 0; i < count; i++) {
        watched[i] = (struct pollfd){server.callers[i].socket, POLLIN, 0};
    }
    watched[count] = (struct pollfd){server.listener, POLLIN, 0};
    watched[count + 1] = (struct pollfd){server.stop.reading, POLLIN, 0};
    poll(watched, (nfds_t)count + 2, count ? LONGEST_WAIT_MS : -1);

    /* Backwards, since the last takes the place of one that leaves. */
    for (int i = count - 1; i >= 0; i--) {
        if (mxh_clock_steady() > server.callers[i].deadline) {
            hang_up(&server.callers[i]);
        }
        else if (watched[i].revents) {
            hear(&server.callers[i]);
        }
    }
    for (int i = 0; watched[count].revents && i < ACCEPTS_IN_A_STEP && accept_caller(); i++) {
    }
}

static void *listen_to_callers(void *unused)
{
    while (!server.lets_go) {
        step();
    }
    /* Those whose question is whole are still answered. The others will ask again. */
    for (int i = server.caller_count - 1; i >= 0; i--) {
        hear(&server.callers[i]);
    }
    while (server.caller_count) {
        hang_up(server.callers);
    }
    server.is_listening = false;
    return unused;
}

bool mxh_control_start(int listener, const mxh_control_host_t *host)
{
    server.host = *host;
    server.listener = listener;
    server.helpers = mxh_calls_create(MAX_INQUIRIES, MAX_INQUIRIES);
    server.is_listening = true;
    if (mxh_channel_open(&server.stop, 1, mxh_pool_create("mxh_control")) != APR_SUCCESS
        || !mxh_thread_start(listen_to_callers, NULL)) {
        server.is_listening = false;
        return false;
    }
    return true;
}

bool mxh_control_is_busy(void)
{
    for (int i = 0; i < MAX_INQUIRIES; i++) {
        if (server.desks[i].is_taken) {
            return true;
        }
    }
    return false;
}

bool mxh_control_let_go(void)
{
    if (server.is_listening && !atomic_exchange(&server.lets_go, true)) {
        mxh_channel_send(&server.stop, "");
    }
    return !server.is_listening && !mxh_control_is_busy();
}
