/* One run of the mxheadless command.
 *
 * A function that takes the run and returns false or NULL has told the user why, and has set the
 * exit status. */
#ifndef MXH_CLI_H
#define MXH_CLI_H

#include <apr_strings.h>

#include "modx/system_settings.h"

#define MXH_EXIT_USAGE 2

typedef enum {
    MXH_FLAG_NAME,
    MXH_FLAG_URL,
    MXH_FLAG_EVENTS,
    MXH_FLAG_SECRET,
    MXH_FLAG_OVERLAP,
    MXH_FLAG_HEADER,
    MXH_FLAG_NO_HEADERS,
    MXH_FLAG_INACTIVE,
    MXH_FLAG_FAILED,
    MXH_FLAG_PENDING,
    MXH_FLAG_STATUS,
    MXH_FLAG_SUBSCRIPTION,
    MXH_FLAG_SINCE,
    MXH_FLAG_LIMIT,
    MXH_FLAG_JSON,
    MXH_FLAG_FOLLOW,
    MXH_FLAG_MANAGER_EVENTS,
    MXH_FLAG_ID,
    MXH_FLAG_CONTEXT,
    MXH_FLAG_URI,
    MXH_FLAG_PARENT,
    MXH_FLAG_OLDER_THAN,
    MXH_FLAG_HTACCESS,
    MXH_FLAG_SHADOW,
    MXH_FLAG_WITH_PASSWORD,
    MXH_FLAG_UNDO,
    MXH_FLAG_MAX,
    MXH_FLAG_WINDOW,

    MXH_FLAG_ALLOW_PRIVATE,
    MXH_FLAG_ALLOW_NETWORKS,
    MXH_FLAG_CA_FILE,
    MXH_FLAG_TIMEOUT,
    MXH_FLAG_CONCURRENCY,

    MXH_FLAG_MODX,
    MXH_FLAG_DB_DRIVER,
    MXH_FLAG_DB,
    MXH_FLAG_TABLE_PREFIX,
    MXH_FLAG_STATE,

    MXH_FLAG_HELP,
    MXH_FLAG_VERSION,

    MXH_FLAG_COUNT
} mxh_flag_id_t;

#define MXH_FLAG(name) MXH_BIT(MXH_FLAG_##name)
#define MXH_SITE_FLAGS                                                                             \
    (MXH_FLAG(MODX) | MXH_FLAG(DB_DRIVER) | MXH_FLAG(DB) | MXH_FLAG(TABLE_PREFIX))
#define MXH_GUARD_FLAGS (MXH_FLAG(ALLOW_PRIVATE) | MXH_FLAG(ALLOW_NETWORKS))
#define MXH_SENDING_FLAGS (MXH_GUARD_FLAGS | MXH_FLAG(CA_FILE) | MXH_FLAG(TIMEOUT))

typedef struct mxh_cli_t mxh_cli_t;

typedef struct {
    const char *name;
    const char *synopsis; /* after the name */
    const char *summary;
    const char *details;
    apr_uint64_t flags;
    int min_operands, max_operands;
    bool (*run)(mxh_cli_t *cli);
} mxh_command_t;

struct mxh_cli_t {
    apr_pool_t *pool;
    int status;

    const mxh_command_t *command;
    const char *flags[MXH_FLAG_COUNT]; /* as typed; "" for a switch; NULL where absent */
    apr_array_header_t *headers; /* each --header (const char *), since a value may hold anything */
    const char **operands;
    int operand_count;

    /* What the flags and the site's files say, in the form of the module's directives. */
    mxh_settings_t settings;
    const struct mxh_modx_config_t *config; /* NULL where --db names the database */
    mxh_db_t *db;
};

extern const mxh_command_t mxh_command_subscribe, mxh_command_subscriptions, mxh_command_enable,
    mxh_command_disable, mxh_command_unsubscribe, mxh_command_worker, mxh_command_ping,
    mxh_command_deliveries, mxh_command_replay, mxh_command_emit, mxh_command_prune,
    mxh_command_init, mxh_command_doctor, mxh_command_edit, mxh_command_rotate,
    mxh_command_delivery, mxh_command_keys, mxh_command_quota, mxh_command_adopt,
    mxh_command_status, mxh_command_top, mxh_command_unblock, mxh_command_check;

#endif
