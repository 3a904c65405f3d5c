/* What the command says. Every line is cleaned, so that no stored text can steer a terminal. */
#ifndef MXH_OUTPUT_H
#define MXH_OUTPUT_H

#include <stdio.h>

#include "cli/cli.h"

/* One line of the result, on standard output. */
void mxh_cli_say(const char *format, ...) MXH_PRINTF(1, 2);

/* One line on standard error. The last three also set the exit status, and return false. */
void mxh_cli_warn(const char *format, ...) MXH_PRINTF(1, 2);
bool mxh_cli_fail(mxh_cli_t *cli, const char *format, ...) MXH_PRINTF(2, 3);
bool mxh_cli_misuse(mxh_cli_t *cli, const char *format, ...) MXH_PRINTF(2, 3);
bool mxh_cli_fail_db(mxh_cli_t *cli);

/* A running count on standard error, shown only on a terminal and once the work has lasted. */
void mxh_progress_show(const char *what, apr_int64_t count);
void mxh_progress_end(void);

const char *mxh_output_clean(mxh_span_t text, apr_pool_t *pool);

/* Whether cleaning leaves the text as it is. */
bool mxh_output_is_clean(const char *text, apr_pool_t *pool);

/* As mxh_mask_urls. */
const char *mxh_output_mask(const char *text, apr_pool_t *pool);

#endif
