#include "httpd/host/control_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <http_log.h>

#include "control/wire.h"
#include "httpd/config/retained.h"
#include "httpd/host/state_directory.h"

APLOG_USE_MODULE(mxheadless);

typedef struct {
    bool is_open;
    int descriptor;
    dev_t device;
    ino_t inode;
} kept_t;

int mxh_control_socket = -1;

static bool is_at(const kept_t *kept, const char *path)
{
    struct stat file;

    return kept->is_open && lstat(path, &file) == 0 && file.st_dev == kept->device
           && file.st_ino == kept->inode;
}

/* Anyone may connect: what a caller gets goes by its user. The parent has no threads that the umask
 * could touch. */
static apr_status_t listen_at(const struct sockaddr_un *address, kept_t *kept)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct stat file;

    if (listener < 0) {
        return APR_FROM_OS_ERROR(errno);
    }
    unlink(address->sun_path);

    mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    bool is_bound = bind(listener, (const struct sockaddr *)address, sizeof(*address)) == 0;
    umask(mask);
    if (!is_bound || listen(listener, SOMAXCONN) != 0 || lstat(address->sun_path, &file) != 0) {
        apr_status_t status = APR_FROM_OS_ERROR(errno);

        close(listener);
        return status;
    }
    *kept = (kept_t){true, listener, file.st_dev, file.st_ino};
    return APR_SUCCESS;
}

void mxh_control_socket_open(server_rec *main_server)
{
    kept_t *kept = mxh_retain("the control socket", sizeof(*kept));
    struct sockaddr_un address;
    bool has_address = mxh_state_directory && mxh_wire_address(mxh_state_directory, &address);
    apr_status_t status = has_address ? APR_SUCCESS : APR_ENAMETOOLONG;

    if (kept->is_open && !(has_address && is_at(kept, address.sun_path))) {
        close(kept->descriptor);
        kept->is_open = false;
    }
    if (has_address && !kept->is_open) {
        status = listen_at(&address, kept);
    }
    if (mxh_state_directory && status != APR_SUCCESS) {
        ap_log_error(APLOG_MARK, APLOG_WARNING, status, main_server,
                     "cannot make a socket in %s, so neither the console nor the command can ask "
                     "httpd. See MxHeadlessStateDirectory",
                     mxh_state_directory);
    }
    mxh_control_socket = kept->is_open ? kept->descriptor : -1;
}

void mxh_control_socket_close(void)
{
    if (mxh_control_socket >= 0) {
        close(mxh_control_socket);
        mxh_control_socket = -1;
    }
}
