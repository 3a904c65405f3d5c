#include "httpd/config/login_file.h"

#include <sys/stat.h>

#include <http_core.h>

#include "base/owner.h"

/* Tells a file that httpd itself opened, whose `param` is an apr_file_t, from one that a module's
 * open_htaccess hook made up. */
static apr_status_t (*close_of_plain_file)(void *param);

void mxh_login_file_init(apr_pool_t *pool)
{
    ap_configfile_t *sample;

    if (ap_pcfg_openfile(&sample, pool, "/dev/null") == APR_SUCCESS) {
        close_of_plain_file = sample->close;
        ap_cfg_closefile(sample);
    }
}

const mxh_login_file_t *mxh_login_file_note(const cmd_parms *cmd)
{
    mxh_login_file_t *file = apr_pcalloc(cmd->pool, sizeof(*file));
    const ap_configfile_t *source = cmd->config_file;
    apr_finfo_t opened;

    file->path = cmd->directive->filename;
    if (source && source->close == close_of_plain_file
        && apr_file_info_get(&opened, APR_FINFO_IDENT, source->param) == APR_SUCCESS) {
        *file = (mxh_login_file_t){file->path, true, opened.device, opened.inode};
    }
    return file;
}

const char *mxh_login_file_fault(const mxh_login_file_t *file, request_rec *r)
{
    struct stat named;
    uid_t owner;

    if (!file->is_known || lstat(file->path, &named) != 0 || named.st_dev != file->device
        || named.st_ino != file->inode) {
        return "it is a link, or was replaced while it was read";
    }
    /* An Alias or a UserDir is the root of what lies in it. */
    if (mxh_path_owner(ap_context_document_root(r), &owner, r->pool) != MXH_PATH_OWNED) {
        return "the document root is missing, or is a link to another user's directory";
    }
    return named.st_uid == owner ? NULL : "it does not belong to the owner of the document root";
}
