#include "httpd/gate/folder.h"

#include <http_core.h>

#include <apr_strings.h>

typedef struct {
    request_rec *r;
    const mxh_target_t *target;
    const mxh_blob_t *prefix;
    mxh_route_t *route;
} search_t;

/* With no final slash. NULL unless the folder is inside the root. */
static char *url_of(request_rec *r, const char *folder)
{
    const char *root = folder ? ap_context_document_root(r) : NULL;

    if (!root || !mxh_directory_holds(root, folder)) {
        return NULL;
    }
    const char *inside = folder + mxh_span_chop(mxh_span(root), '/').size;
    mxh_span_t start = mxh_span_chop(mxh_span(ap_context_prefix(r)), '/'),
               rest = mxh_span_chop(mxh_span(inside), '/');

    return start.size || rest.size ? apr_psprintf(r->pool, "%.*s%.*s", (int)start.size, start.data,
                                                  (int)rest.size, rest.data)
                                   : NULL;
}

static const mxh_blob_t *try_under(const search_t *search, const char *url)
{
    apr_pool_t *pool = search->r->pool;
    mxh_span_t whole = mxh_span(apr_pstrcat(pool, url, search->prefix->data, NULL));

    return whole.size <= MXH_MAX_PREFIX_BYTES
                   && mxh_route_find(search->target, whole, search->route, pool)
               ? mxh_blob_make(pool, whole.data, whole.size)
               : NULL;
}

const mxh_blob_t *mxh_folder_find_prefix(request_rec *r, const mxh_config_t *config,
                                         const mxh_settings_t *settings, const mxh_target_t *target,
                                         mxh_route_t *route)
{
    const search_t search = {r, target, settings->values[MXH_PREFIX].blob, route};
    const char *home = config->database ? config->database_directory : config->mode_directory;
    char *url = mxh_settings_has(settings, MXH_PREFIX) ? NULL : url_of(r, home);

    /* Any prefix leads to api.php, which must count with the rest of its site. */
    const mxh_blob_t *found = url ? try_under(&search, url) : NULL;
    if (found || mxh_route_find(target, mxh_blob_text(search.prefix), route, r->pool)) {
        return found ? found : search.prefix;
    }
    for (url = url_of(r, config->folder); !found && url && strchr(url, '/');
         *strrchr(url, '/') = '\0') {
        found = try_under(&search, url);
    }
    return found;
}
