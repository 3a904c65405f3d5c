/* Whether a login in .htaccess is the tenant's own. httpd reads that file through any link, with
 * rights that reach every tenant's. */
#ifndef MXH_LOGIN_FILE_H
#define MXH_LOGIN_FILE_H

#include <stdbool.h>

#include <httpd.h>

#include <http_config.h>

typedef struct {
    const char *path;
    /* Of the very file that httpd read, whatever the path leads to by now. */
    bool is_known;
    apr_dev_t device;
    apr_ino_t inode;
} mxh_login_file_t;

/* Before any directive is read. */
void mxh_login_file_init(apr_pool_t *pool);

/* The file whose directive is being read. */
const mxh_login_file_t *mxh_login_file_note(const cmd_parms *cmd);

/* NULL, or why the login does not count. */
const char *mxh_login_file_fault(const mxh_login_file_t *file, request_rec *r);

#endif
