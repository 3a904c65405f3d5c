/* What httpd costs by itself. "Floor refuse" answers 429 from the earliest hook there is. "Floor
 * answer" gives 4 KB where PHP would be called, and "Floor early" before any rewrite rule has run.
 * "Floor headers" only adds three constant rate headers, and "Floor thread" an idle thread as well.
 */
#include <pthread.h>
#include <unistd.h>

#include <httpd.h>

#include <http_config.h>
#include <http_protocol.h>
#include <http_request.h>

static int refuses, answers, answers_early, has_thread;

static const char *set_job(cmd_parms *cmd, void *config, const char *job)
{
    (void)cmd, (void)config;
    refuses = strcmp(job, "refuse") == 0;
    answers = strcmp(job, "answer") == 0;
    answers_early = strcmp(job, "early") == 0;
    has_thread = strcmp(job, "thread") == 0;
    return NULL;
}

static int refuse(request_rec *r, int lookup)
{
    if (!refuses || lookup) {
        return DECLINED;
    }
    r->status = HTTP_TOO_MANY_REQUESTS;
    ap_set_content_type(r, "application/json");
    ap_rputs("{}", r);
    return OK;
}

static int send_answer(request_rec *r)
{
    static const char body[4096];

    ap_set_content_type(r, "application/json");
    ap_rwrite(body, sizeof(body), r);
    return DONE;
}

static int answer(request_rec *r)
{
    return answers && r->prev ? send_answer(r) : DECLINED;
}

static int answer_early(request_rec *r)
{
    return answers_early ? send_answer(r) : DECLINED;
}

static int add_headers(request_rec *r)
{
    apr_table_setn(r->headers_out, "X-RateLimit-Limit", "1000");
    apr_table_setn(r->headers_out, "X-RateLimit-Remaining", "999");
    apr_table_setn(r->headers_out, "X-RateLimit-Reset", "1789000060");
    return DECLINED;
}

static void *idle(void *data)
{
    pause();
    return data;
}

static void start_thread(apr_pool_t *pchild, server_rec *s)
{
    pthread_t thread;

    (void)pchild, (void)s;
    if (has_thread) {
        pthread_create(&thread, NULL, idle, NULL);
    }
}

static void register_hooks(apr_pool_t *pool)
{
    (void)pool;
    ap_hook_child_init(start_thread, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_quick_handler(refuse, NULL, NULL, APR_HOOK_FIRST);
    ap_hook_fixups(answer_early, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_handler(answer, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_header_parser(add_headers, NULL, NULL, APR_HOOK_MIDDLE);
}

static const command_rec directives[] = {
    AP_INIT_TAKE1("Floor", set_job, NULL, RSRC_CONF, "refuse, answer, early, headers or thread"),
    {0},
};

__attribute__((visibility("default"))) module floor_module = {
    STANDARD20_MODULE_STUFF,
    .cmds = directives,
    .register_hooks = register_hooks,
};
