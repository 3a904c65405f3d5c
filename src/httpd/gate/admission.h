/* Counts an examined request, and refuses it or lets it go on.
 *
 * That is done where PHP would be called, after every rewrite and access check. So a redirect
 * spends no quota, and the site's configuration treats a refusal as it treats PHP's answers. */
#ifndef MXH_ADMISSION_H
#define MXH_ADMISSION_H

#include <httpd.h>

void mxh_admission_register(void);

/* handler. */
int mxh_admission_handle(request_rec *r);

/* insert_filter and insert_error_filter. */
void mxh_admission_add_filter(request_rec *r);

/* log_transaction: sets the log variables, and wakes the service after a write. */
int mxh_admission_finish(request_rec *r);

#endif
