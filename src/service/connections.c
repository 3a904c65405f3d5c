#include "service/connections.h"

#include "base/share.h"

/* Of 16, alone: 11 for a server, 4 for a kind of errand on it, 3 for an account, and 1 for an
 * account's sites in trouble. */
#define SERVER_WEIGHT 2
#define ERRAND_WEIGHT (4. / 16)
#define ACCOUNT_WEIGHT (3. / 16)
#define TROUBLED_ACCOUNT_WEIGHT (1. / 16)

bool mxh_connections_allow(const mxh_connections_t *connections, const mxh_connection_t *wanted)
{
    int idle = MXH_MAX_CONNECTIONS, of_server = 0, of_errand = 0, of_account = 0, troubled = 0;

    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        const mxh_connection_t *other = connections->held[i];

        if (other && other->is_busy) {
            idle--;
            of_server += other->server == wanted->server;
            of_errand += other->server == wanted->server && other->errand == wanted->errand;
            of_account += other->account == wanted->account;
            troubled += other->account == wanted->account && other->errand == MXH_ERRAND_TROUBLED;
        }
    }
    return mxh_share_allows(of_server, idle, SERVER_WEIGHT)
           && mxh_share_allows(of_account, idle, ACCOUNT_WEIGHT)
           && (wanted->errand == MXH_ERRAND_PROMPT
               || mxh_share_allows(of_errand, idle, ERRAND_WEIGHT))
           && (wanted->errand != MXH_ERRAND_TROUBLED
               || mxh_share_allows(troubled, idle, TROUBLED_ACCOUNT_WEIGHT));
}

static int count_account(const mxh_connections_t *connections, apr_uint64_t account)
{
    int count = 0;

    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        count += connections->held[i] && connections->held[i]->account == account;
    }
    return count;
}

/* First those that are not in use, and then those of an account that holds over half. */
static int hold_on_place(const mxh_connections_t *connections, const mxh_connection_t *connection,
                         apr_time_t now)
{
    if (now - connection->needed_at > MXH_CONNECTION_IN_USE) {
        return 0;
    }
    return count_account(connections, connection->account) > MXH_MAX_CONNECTIONS / 2 ? 1 : 2;
}

/* A free one, else the weakest hold, and of those the one that was needed longest ago. */
static mxh_connection_t **choose_place(mxh_connections_t *connections, apr_time_t now)
{
    mxh_connection_t **chosen = NULL;
    int weakest = 0;

    for (mxh_connection_t **place = connections->held;
         place < connections->held + MXH_MAX_CONNECTIONS; place++) {
        if (!*place) {
            return place;
        }
        int hold = hold_on_place(connections, *place, now);
        if (!(*place)->is_busy
            && (!chosen || hold < weakest
                || (hold == weakest && (*place)->needed_at < (*chosen)->needed_at))) {
            chosen = place;
            weakest = hold;
        }
    }
    return chosen;
}

mxh_connection_t *mxh_connections_use(mxh_connections_t *connections, mxh_connection_t *wanted,
                                      apr_time_t now)
{
    mxh_connection_t **place = wanted->is_held ? NULL : choose_place(connections, now);
    mxh_connection_t *displaced = place ? *place : NULL;

    if (displaced) {
        displaced->is_held = false;
    }
    if (place) {
        *place = wanted;
    }
    wanted->is_held = wanted->is_busy = true;
    return displaced;
}

void mxh_connections_release(mxh_connections_t *connections, mxh_connection_t *connection)
{
    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        if (connections->held[i] == connection) {
            connections->held[i] = NULL;
        }
    }
    connection->is_held = connection->is_busy = false;
}
