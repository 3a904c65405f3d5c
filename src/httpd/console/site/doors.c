#include "httpd/console/site/doors.h"

#include <http_core.h>
#include <http_protocol.h>
#include <http_request.h>
#include <util_script.h>

#include <apr_strings.h>

#include "base/digest.h"
#include "httpd/console/site/answer.h"
#include "httpd/console/site/page.h"
#include "httpd/console/site/seals.h"
#include "httpd/gate/folder.h"
#include "httpd/gate/places.h"
#include "httpd/markup/markup.h"
#include "limits/client.h"
#include "modx/login.h"
#include "site/strikes.h"

#define CONSOLE_PATH "/console"

/* Beside the keys and the cookies of an address at the API. */
#define CONSOLE_SOURCE 2

/* A script of the same origin is not to fetch the page, nor to reach into its window. */
static int check_request(request_rec *r)
{
    const char *destination = apr_table_get(r->headers_in, "Sec-Fetch-Dest");

    ap_allow_standard_methods(r, REPLACE_ALLOW, M_GET, M_POST, -1);
    if (r->method_number != M_GET && r->method_number != M_POST) {
        return HTTP_METHOD_NOT_ALLOWED;
    }
    apr_table_setn(r->headers_out, "Cross-Origin-Opener-Policy", "same-origin");
    return destination && strcmp(destination, "document") != 0 ? HTTP_FORBIDDEN : OK;
}

int mxh_console_serve_administrator(request_rec *r)
{
    apr_table_t *query;

    ap_args_to_table(r, &query);

    const char *id = apr_table_get(query, "site");
    if (!id) {
        return DECLINED;
    }
    /* An address proves little: "Require local" lets in every tenant's script. */
    if (!r->user && mxh_needs.has_tenant_server) {
        ap_custom_response(r, HTTP_FORBIDDEN,
                           "On a server with tenants, the consoles open only once the status page "
                           "asks for a password.");
        return HTTP_FORBIDDEN;
    }
    apr_uint64_t number = strtoull(id, NULL, 10);
    const mxh_visitor_t visitor = {.site = number ? mxh_registry_find(mxh_sites, number) : NULL,
                                   .is_read_only = !r->user};
    int status = visitor.site ? check_request(r) : HTTP_NOT_FOUND;

    /* The status page may share its origin with a tenant's pages, and this takes it out of that. */
    apr_table_addn(r->headers_out, "Content-Security-Policy", "sandbox allow-forms");
    return status == OK ? mxh_console_page_serve(r, &visitor) : status;
}

/* Whether the path is the API's prefix and CONSOLE_PATH. Settings are found as the gate finds them.
 */
static bool find_site(request_rec *r, mxh_decision_t *decision)
{
    const mxh_site_match_t *match = &decision->match;
    const char *prefix = apr_pstrmemdup(r->pool, r->uri, strlen(r->uri) - strlen(CONSOLE_PATH));
    const char *api = apr_pstrcat(r->pool, prefix, "/v1", NULL);
    mxh_settings_t modx;

    if (!mxh_site_match(r, &decision->match) || !match->site) {
        return false;
    }
    decision->lookup = (mxh_lookup_t){mxh_sites, match->site, match->database, mxh_clock_steady()};
    decision->knows_modx =
        match->database && mxh_lookup_settings(&decision->lookup, &modx, r->pool);
    mxh_layers_resolve(&decision->config->layers, decision->knows_modx ? &modx : NULL,
                       &decision->settings, r->pool);
    decision->prefix =
        mxh_folder_find_prefix(r, decision->config, &decision->settings,
                               &(mxh_target_t){api, api, "", "", NULL}, &decision->route);
    return decision->prefix && strcmp(decision->prefix->data, prefix) == 0;
}

static bool reaches_database(const mxh_decision_t *decision)
{
    return decision->knows_modx && decision->match.site->health.state != MXH_DATABASE_AWAY
           && mxh_registry_is_served(mxh_sites);
}

static int turn_away(const mxh_decision_t *decision, int status)
{
    request_rec *r = decision->r;
    /* What the prefix has before the setting's value is MODX's folder. */
    apr_size_t own = mxh_text(&decision->settings, MXH_PREFIX).size, whole = decision->prefix->size;
    const char *manager = apr_psprintf(r->pool, "%.*s/manager/", (int)(whole - MXH_MIN(own, whole)),
                                       decision->prefix->data);
    bool is_reached = reaches_database(decision);
    json_t *page =
        json_pack("{ss ss sb sb sb sb}", "heading", "mxHeadless console", "manager",
                  ap_escape_uri(r->pool, manager), "has_database", decision->match.database != 0,
                  "reaches_database", is_reached, "is_busy", status == HTTP_TOO_MANY_REQUESTS,
                  "is_unanswered", is_reached && status == HTTP_SERVICE_UNAVAILABLE);

    r->status = status;
    mxh_markup_send(r, "login.html", mxh_json_keep(page, r->pool));
    return OK;
}

static const char *find_session(const mxh_decision_t *decision)
{
    mxh_credential_t cookie;
    mxh_row_name_t name;

    return mxh_credential_find_cookie(decision->headers.cookie,
                                      mxh_login_cookie(&decision->settings), &cookie)
                   && mxh_row_name_make(MXH_SESSION, cookie.id, &name)
               ? apr_pstrdup(decision->r->pool, name.id)
               : NULL;
}

static apr_uint64_t key_of_address(const mxh_decision_t *decision)
{
    mxh_address_t client;

    mxh_address_from_socket((const struct sockaddr *)&decision->r->useragent_addr->sa, &client);
    if (decision->headers.forwarded_for) {
        mxh_client_unwrap(&client, decision->headers.forwarded_for,
                          mxh_networks(&decision->settings, MXH_TRUSTED_PROXIES));
    }
    mxh_client_group(&client, (unsigned)mxh_number(&decision->settings, MXH_IPV6_PREFIX));
    return mxh_address_key(&client, decision->match.database, CONSOLE_SOURCE, 0);
}

/* Each question costs a strike in advance, which the owner gets back. A session that is known pays
 * by itself, so that strangers at its address cannot shut it out. */
static int serve_session(mxh_decision_t *decision, const char *session)
{
    request_rec *r = decision->r;
    const char *known = mxh_seal_of_module(
        apr_psprintf(r->pool, "%s at %" APR_UINT64_T_FMT, session, decision->match.database),
        r->pool);

    decision->is_verified = mxh_seal_matches(mxh_seal_cookie(r, MXH_KNOWN_COOKIE), known);

    const mxh_source_t source = {decision->is_verified ? mxh_digest_text(known)
                                                       : key_of_address(decision),
                                 mxh_decision_holder(decision)};
    if (!mxh_strikes_pledge(mxh_sites->strikes, source, MXH_STRIKE_FOR_ID)) {
        return turn_away(decision, HTTP_TOO_MANY_REQUESTS);
    }
    if (!mxh_places_take(decision)) {
        mxh_strikes_add(mxh_sites->strikes, source, -MXH_STRIKE_FOR_ID);
        return turn_away(decision, HTTP_TOO_MANY_REQUESTS);
    }
    const mxh_visitor_t visitor = {.site = decision->match.site,
                                   .session = session,
                                   .known = decision->is_verified ? NULL : known};
    int status = mxh_console_page_serve(r, &visitor);

    mxh_places_give_back(decision);
    if (status == MXH_PAGE_NOT_ADMITTED || status == MXH_PAGE_UNANSWERED) {
        return turn_away(decision, status == MXH_PAGE_NOT_ADMITTED ? HTTP_FORBIDDEN
                                                                   : HTTP_SERVICE_UNAVAILABLE);
    }
    if (status == OK) {
        mxh_strikes_add(mxh_sites->strikes, source, -MXH_STRIKE_FOR_ID);
    }
    return status;
}

/* It runs before mod_rewrite's handler, and so before MODX's rewrite to index.php takes effect. */
static int serve_owner(request_rec *r)
{
    const char *last = strrchr(r->uri, '/');

    if (!last || strcmp(last, CONSOLE_PATH) != 0 || r->prev || r->main
        || !mxh_layers_value(&mxh_config_of(r)->layers, MXH_CONSOLE).number) {
        return DECLINED;
    }
    mxh_decision_t decision = {.r = r, .config = mxh_config_of(r)};
    if (!find_site(r, &decision)) {
        return DECLINED;
    }
    int status = check_request(r);
    if (status != OK) {
        return status;
    }
    r->args = r->parsed_uri.query;
    mxh_headers_read(r, &decision.headers);
    if (!reaches_database(&decision)) {
        return turn_away(&decision, HTTP_SERVICE_UNAVAILABLE);
    }
    const char *session = find_session(&decision);
    return session ? serve_session(&decision, session) : turn_away(&decision, HTTP_FORBIDDEN);
}

void mxh_console_register(void)
{
    mxh_operation_add(&mxh_console_operation);
    ap_hook_handler(serve_owner, NULL, NULL, APR_HOOK_REALLY_FIRST);
}
