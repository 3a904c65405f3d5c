/* The running httpd, as the command asks it. */
#ifndef MXH_RUNNING_H
#define MXH_RUNNING_H

#include "cli/cli.h"
#include "control/client.h"

/* For a user to whom httpd shows nothing. */
#define MXH_NO_SITES                                                                               \
    "httpd has no site of yours: root sees all, and a user those whose document root it owns"

/* What httpd has said of the run's site. */
typedef struct {
    const char *operation;
    const json_t *site;   /* a row of "sites"; NULL where httpd has said nothing */
    const json_t *answer; /* to the operation */
    const char *why_not;
    bool is_absent; /* no httpd runs, as far as the command can tell */
} mxh_running_t;

/* An operation that takes nothing and waits for nothing, at --state. It tells the user nothing. */
mxh_reply_t mxh_running_glance(const mxh_cli_t *cli, const char *operation);

/* Any question, which it takes over. NULL once it has told the user why. */
const json_t *mxh_running_demand(mxh_cli_t *cli, json_t *question);

/* As mxh_cli_site_prepare. It also puts `running->operation` to httpd, for that site, and takes
 * httpd's settings where no flag gives them. That httpd does not answer is no failure. */
bool mxh_running_prepare(mxh_cli_t *cli, mxh_running_t *running);

/* Asks anew. Where that brings nothing, what httpd said before stands. */
void mxh_running_refresh(mxh_cli_t *cli, mxh_running_t *running);

#endif
