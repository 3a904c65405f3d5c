/* The process of modx/reader.h, which httpd's parent starts, and starts again if it dies. */
#ifndef MXH_READER_PROCESS_H
#define MXH_READER_PROCESS_H

#include <stdbool.h>

#include <httpd.h>

/* In the parent. It starts none where no site could say "MxHeadlessDatabase modx". */
bool mxh_reader_process_start(server_rec *main_server, apr_pool_t *pconf);

/* In a process that the parent has forked. Only one that may host the service keeps a way to ask.
 */
void mxh_reader_process_let_go(bool may_ask);

#endif
