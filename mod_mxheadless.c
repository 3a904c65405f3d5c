/* mod_mxheadless: the limits of the mxHeadless REST API, enforced before PHP is reached, and its
 * webhooks, sent from a thread in httpd. This file holds the module's record and its hooks. */
#include "httpd/config/directives.h"

#include <http_core.h>
#include <http_log.h>
#include <http_main.h>
#include <http_protocol.h>
#include <http_request.h>
#include <mpm_common.h>

#include "base/log.h"
#include "httpd/cache/fetch.h"
#include "httpd/cache/writes.h"
#include "httpd/config/cache_memory.h"
#include "httpd/config/memcached.h"
#include "httpd/config/retained.h"
#include "httpd/console/pages.h"
#include "httpd/console/site/doors.h"
#include "httpd/gate/admission.h"
#include "httpd/gate/body.h"
#include "httpd/gate/counters.h"
#include "httpd/gate/early_refusal.h"
#include "httpd/gate/gate.h"
#include "httpd/gate/places.h"
#include "httpd/gate/site_match.h"
#include "httpd/gate/traffic.h"
#include "httpd/gate/unblock.h"
#include "httpd/host/duty.h"
#include "httpd/host/process.h"
#include "httpd/host/thread.h"

static void register_hooks(apr_pool_t *pool);

AP_DECLARE_MODULE(mxheadless) = {
    STANDARD20_MODULE_STUFF,
    .create_dir_config = mxh_config_create,
    .merge_dir_config = mxh_config_merge,
    .cmds = mxh_directives,
    .register_hooks = register_hooks,
};

static void log_to_httpd(mxh_log_level_t level, const char *message)
{
    ap_log_error(APLOG_MARK, (int)level, 0, ap_server_conf, "%s", message);
}

static int pre_config(apr_pool_t *pconf, apr_pool_t *plog, apr_pool_t *ptemp)
{
    apr_status_t status = mxh_retain_digest_key();

    (void)ptemp;
    if (status != APR_SUCCESS) {
        ap_log_perror(APLOG_MARK, APLOG_EMERG, status, plog, "cannot get random bytes");
        return HTTP_INTERNAL_SERVER_ERROR;
    }
    mxh_log_set(log_to_httpd);
    mxh_config_begin(pconf);
    return OK;
}

static int check_config(apr_pool_t *pconf, apr_pool_t *plog, apr_pool_t *ptemp, server_rec *s)
{
    (void)plog, (void)ptemp;
    return mxh_config_check(pconf, s);
}

static int post_config(apr_pool_t *pconf, apr_pool_t *plog, apr_pool_t *ptemp, server_rec *s)
{
    (void)plog;
    if (ap_state_query(AP_SQ_MAIN_STATE) == AP_SQ_MS_CREATE_PRE_CONFIG) {
        return OK;
    }
    return mxh_sites_attach(s, ptemp) && mxh_counters_attach(s) && mxh_early_attach(s)
                   && mxh_traffic_attach(s) && mxh_unblock_attach(s) && mxh_places_attach(s)
                   && mxh_cache_memory_attach(s) && mxh_memcached_attach(s)
                   && mxh_duty_attach(s, pconf) && mxh_process_start(s, pconf)
               ? OK
               : HTTP_INTERNAL_SERVER_ERROR;
}

static void child_init(apr_pool_t *pchild, server_rec *s)
{
    (void)s;
    mxh_memcached_init();
    mxh_process_close_reading_ends();
    mxh_thread_start_in_child(pchild);
}

static int map_to_storage(request_rec *r)
{
    return mxh_is_page(r) ? OK : mxh_early_refuse(r);
}

static void register_hooks(apr_pool_t *pool)
{
    /* So that a log's conditions on SetEnvIf's variables hold for refusals too. */
    static const char *const setenvif[] = {"mod_setenvif.c", NULL};
    static const char *const dir[] = {"mod_dir.c", NULL};
    static const char *const cache[] = {"mod_cache.c", NULL};

    (void)pool;
    mxh_body_register();
    mxh_admission_register();
    mxh_fetch_register();
    mxh_writes_register();
    mxh_console_register();

    ap_hook_pre_config(pre_config, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_check_config(check_config, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_post_config(post_config, NULL, NULL, APR_HOOK_LAST);
    /* It sets a variable that MySQL's library reads once, so it precedes mod_dbd and any thread. */
    ap_hook_child_init(child_init, NULL, NULL, APR_HOOK_REALLY_FIRST);
#if AP_SERVER_PATCHLEVEL_NUMBER >= 49
    /* Before that, the thread begins to finish only when the child's pool is destroyed. */
    ap_hook_child_stopping(mxh_thread_stop, NULL, NULL, APR_HOOK_MIDDLE);
#endif

    /* A request, in order. */
    ap_hook_translate_name(mxh_pages_translate, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_translate_name(mxh_gate_check_path, NULL, NULL, APR_HOOK_LAST);
    ap_hook_map_to_storage(map_to_storage, NULL, NULL, APR_HOOK_LAST);
    ap_hook_header_parser(mxh_site_match_answer_knock, NULL, NULL, APR_HOOK_MIDDLE - 1);
    ap_hook_header_parser(mxh_gate_check, setenvif, NULL, APR_HOOK_MIDDLE);
    ap_hook_fixups(mxh_gate_check_late, dir, NULL, APR_HOOK_LAST);
    ap_hook_handler(mxh_pages_handle, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_handler(mxh_admission_handle, NULL, cache, APR_HOOK_REALLY_FIRST);
    ap_hook_insert_filter(mxh_admission_add_filter, NULL, NULL, APR_HOOK_LAST);
    ap_hook_insert_error_filter(mxh_admission_add_filter, NULL, NULL, APR_HOOK_LAST);
    ap_hook_log_transaction(mxh_admission_finish, NULL, NULL, APR_HOOK_FIRST);
}
