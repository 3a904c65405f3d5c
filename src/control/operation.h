/* What can be asked of the running httpd, and by whom. */
#ifndef MXH_OPERATION_H
#define MXH_OPERATION_H

#include <sys/types.h>

#include "control/wire.h"
#include "service/jobs.h"
#include "site/registry.h"

typedef struct {
    mxh_registry_t *registry;
    /* The service's own: see service/roster.h. */
    bool (*find_layers)(void *baton, const mxh_profile_t *profile, mxh_layers_t *layers,
                        apr_pool_t *pool);
    uid_t starting_user; /* who sees every site, as root does */
} mxh_control_host_t;

/* One question, while it is being answered. */
typedef struct {
    const mxh_control_host_t *host;
    apr_pool_t *pool;
    uid_t user;
    const json_t *question;
    mxh_site_t *site; /* that the question names, or NULL */

    /* Whether the caller is known to speak for the site. An operation that does its own
     * authorisation sets it once that is done. Until then its jobs are rationed as strangers'. */
    bool is_trusted;
    const char *error;
} mxh_inquiry_t;

typedef enum {
    MXH_ACCESS_ANYONE,   /* it needs no site, and tells only of those that mxh_inquiry_sees */
    MXH_ACCESS_OWNER,    /* it needs a site, which is the caller's */
    MXH_ACCESS_OWN_CHECK /* it needs a site, and does its own authorisation */
} mxh_access_t;

typedef struct {
    const char *name;
    mxh_access_t access;
    /* It has a thread to itself, and may block for a bounded time. Returns a new reference to an
     * object, or NULL after mxh_inquiry_fail. */
    json_t *(*answer)(mxh_inquiry_t *inquiry);
} mxh_operation_t;

/* Before any thread starts. The row must last. It replaces one of the same name. */
void mxh_operation_add(const mxh_operation_t *operation);

/* Finds the question's operation and site, and checks the access. NULL where it has failed. */
const mxh_operation_t *mxh_inquiry_admit(mxh_inquiry_t *inquiry);

/* Sets the error, and returns NULL. */
void *mxh_inquiry_fail(mxh_inquiry_t *inquiry, const char *format, ...) MXH_PRINTF(2, 3);

/* httpd's user is no account, and sees nothing: tenants' scripts may run as it. */
bool mxh_inquiry_sees_all(const mxh_inquiry_t *inquiry);
bool mxh_inquiry_sees(const mxh_inquiry_t *inquiry, const mxh_site_t *site);

/* What httpd goes by for a site. Of a .htaccess it has only what the service needs. */
typedef struct {
    mxh_profile_t profile;
    mxh_layers_t layers;
    mxh_settings_t settings; /* in force, with MODX's as they were last read */
} mxh_site_view_t;

/* In the inquiry's pool. NULL where the configuration no longer has the site. */
const mxh_site_view_t *mxh_inquiry_view(const mxh_inquiry_t *inquiry, mxh_site_t *site);

/* Runs a job on the database of the inquiry's site: see service/jobs.h. The job may use the
 * inquiry's pool. False, with the error set, where it has not run. */
bool mxh_inquiry_run_job(mxh_inquiry_t *inquiry, mxh_job_fn *run, void *data);

#endif
