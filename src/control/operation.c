#include "control/operation.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"

#define MAX_OPERATIONS 32

/* For a job's turn to come: longer than a connect may take. */
#define JOB_PATIENCE MXH_SEC(8)

static const mxh_operation_t *operations[MAX_OPERATIONS + 1];

/* That of the name, or the first that is free. */
static const mxh_operation_t **row_of(const char *name)
{
    const mxh_operation_t **row = operations;

    while (*row && strcmp((*row)->name, name) != 0) {
        row++;
    }
    return row;
}

void mxh_operation_add(const mxh_operation_t *operation)
{
    const mxh_operation_t **row = row_of(operation->name);

    if (row == operations + MAX_OPERATIONS) {
        abort();
    }
    *row = operation;
}

void *mxh_inquiry_fail(mxh_inquiry_t *inquiry, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    inquiry->error = apr_pvsprintf(inquiry->pool, format, arguments);
    va_end(arguments);
    return NULL;
}

bool mxh_inquiry_sees_all(const mxh_inquiry_t *inquiry)
{
    return inquiry->user == 0 || inquiry->user == inquiry->host->starting_user;
}

/* The account of a root that is httpd's is named for its path, and so matches no user. */
bool mxh_inquiry_sees(const mxh_inquiry_t *inquiry, const mxh_site_t *site)
{
    return mxh_inquiry_sees_all(inquiry) || site->account == mxh_digest_join(inquiry->user, 0);
}

const mxh_operation_t *mxh_inquiry_admit(mxh_inquiry_t *inquiry)
{
    const mxh_operation_t *operation = *row_of(mxh_json_text(inquiry->question, "operation"));
    apr_uint64_t id = (apr_uint64_t)mxh_json_number(inquiry->question, "site");

    if (!operation) {
        return mxh_inquiry_fail(inquiry, "httpd does not know this question: if the module has "
                                         "been upgraded, reload httpd");
    }
    if (operation->access == MXH_ACCESS_ANYONE) {
        return operation;
    }
    inquiry->site = id ? mxh_registry_find(inquiry->host->registry, id) : NULL;
    inquiry->is_trusted = inquiry->site && operation->access == MXH_ACCESS_OWNER
                          && mxh_inquiry_sees(inquiry, inquiry->site);
    if (!inquiry->site || (operation->access == MXH_ACCESS_OWNER && !inquiry->is_trusted)) {
        return mxh_inquiry_fail(inquiry, "httpd has no such site of yours");
    }
    return operation;
}

const mxh_site_view_t *mxh_inquiry_view(const mxh_inquiry_t *inquiry, mxh_site_t *site)
{
    mxh_site_view_t *view = apr_pcalloc(inquiry->pool, sizeof(*view));
    mxh_settings_t modx;
    apr_time_t tried_at;

    if (!mxh_site_read_profile(site, &view->profile)
        || !inquiry->host->find_layers(NULL, &view->profile, &view->layers, inquiry->pool)) {
        return NULL;
    }
    mxh_site_read_settings(site, view->profile.database.digest, &modx, &tried_at, inquiry->pool);
    mxh_layers_resolve(&view->layers, &modx, &view->settings, inquiry->pool);
    return view;
}

bool mxh_inquiry_run_job(mxh_inquiry_t *inquiry, mxh_job_fn *run, void *data)
{
    mxh_job_t job = {
        .site = inquiry->site, .is_trusted = inquiry->is_trusted, .run = run, .data = data};

    if (!mxh_job_run(&job, JOB_PATIENCE)) {
        mxh_inquiry_fail(inquiry, "%s", job.error);
        return false;
    }
    return true;
}
