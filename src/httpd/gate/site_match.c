#include "httpd/gate/site_match.h"

#include <stdlib.h>

#include <http_core.h>

#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "httpd/config/entrances.h"
#include "httpd/config/profiles.h"

/* A site that is recalled at the end of its week gets this long to show that it has rows queued. */
#define RECALL_GRACE_SECONDS 3600

typedef struct {
    request_rec *r;
    mxh_place_t place;
    apr_uint64_t database;
    apr_uint64_t knocked; /* the site that is to take this request's word, or 0 */
    apr_uint32_t seen_on;
} search_t;

static bool has_nearer_word(const mxh_site_t *site, const search_t *search)
{
    const mxh_place_t *place = &search->place;

    if (!place->config->htaccess) {
        return false;
    }
    if (site->id == search->knocked) {
        return true;
    }
    apr_uint32_t distance = mxh_place_distance(place);
    return distance < site->distance
           || (distance == site->distance
               && site->htaccess_digest != mxh_place_htaccess_digest(place)
               && site->htaccess_path == mxh_digest_text(place->config->htaccess));
}

/* The record, where it needs nothing of this request. */
static mxh_site_t *find_current(const search_t *search)
{
    apr_uint64_t database = search->database;
    mxh_site_t *site = mxh_registry_find(mxh_sites, mxh_place_site_id(&search->place));

    if (!site || !database) {
        return site;
    }
    if (site->database != database) {
        site = mxh_registry_find(mxh_sites, mxh_place_second_id(&search->place));
    }
    return site && site->database == database && !has_nearer_word(site, search) ? site : NULL;
}

/* A record takes another database only where it has none, or its tenant has changed the login. A
 * process of an earlier configuration changes nothing. False where the record is another's. */
static bool bring_up_to_date(mxh_site_t *site, mxh_profile_t *profile, const search_t *search)
{
    mxh_profile_t known;

    if (mxh_sites_are_ahead() || !mxh_site_read_profile(site, &known)) {
        return site->database == profile->database.digest;
    }
    bool is_same = known.database.digest == profile->database.digest;
    bool is_new_login = known.database.is_tenants
                        && strcmp(known.htaccess.login_path, profile->htaccess.login_path) == 0
                        && known.htaccess.digest != profile->htaccess.digest;
    if (!is_same && known.database.digest && !is_new_login) {
        return false;
    }
    if (!is_same || has_nearer_word(site, search)) {
        profile->rank = is_same ? known.rank : 0;
        if (profile->rank) {
            memcpy(profile->directory, known.directory, sizeof(known.directory));
        }
        mxh_registry_update(mxh_sites, site, profile);
    }
    return true;
}

/* The sites beyond a tenant's share have one record between them, with no database. */
static mxh_site_t *enter_surplus(mxh_profile_t *profile, apr_uint32_t now)
{
    static atomic_llong logged_at;
    mxh_profile_t surplus = {.account = profile->account,
                             .host = profile->host,
                             .is_tenants = true,
                             .has_prefix = true,
                             .prefix = "*",
                             .distance = MXH_DISTANCE_OF_NOBODY};

    surplus.id = surplus.root = mxh_digest_join(profile->root, profile->account);
    memcpy(surplus.name, profile->name, sizeof(surplus.name));
    mxh_sites->turned_away_on = mxh_clock_unix();

    mxh_site_t *site = mxh_registry_add(mxh_sites, &surplus, now);
    if (mxh_log_is_due(site ? &site->health.configuration_logged_at : &logged_at)) {
        mxh_log(MXH_LOG_WARNING,
                "%s: %s, so further sites there are limited as one, and get no database",
                profile->name,
                site ? "tenants have made " APR_STRINGIFY(
                    MXH_SITES_IN_A_ROOT) " sites in this document root"
                     : "the server or this account has no room for more sites");
    }
    return site;
}

static bool enter(const search_t *search, mxh_site_match_t *match)
{
    request_rec *r = search->r;
    const mxh_config_t *config = search->place.config;
    mxh_profile_t *profile = apr_palloc(r->pool, sizeof(*profile));

    mxh_profile_describe(profile, &search->place, r->pool);
    /* A request may be proxied, as to PHP in a container, or be rewritten to a file elsewhere. */
    if (!mxh_account_of(ap_context_document_root(r), &profile->account, r->pool) && !r->proxyreq
        && r->finfo.filetype != APR_REG) {
        return false;
    }
    profile->htaccess.read_at = r->request_time;
    mxh_entrance_of_request(r, profile->directory, &profile->entrance);
    mxh_sites_expire();

    mxh_site_t *site = mxh_registry_add(mxh_sites, profile, search->seen_on);
    bool has_database = config->database && site && bring_up_to_date(site, profile, search);
    if (config->database && site && !has_database && !mxh_sites_are_ahead()) {
        profile->id = mxh_place_second_id(&search->place);
        profile->is_tenants |= profile->database.is_tenants;
        site = mxh_registry_add(mxh_sites, profile, search->seen_on);
        has_database = site && bring_up_to_date(site, profile, search);
    }
    *match = (mxh_site_match_t){site ? site : enter_surplus(profile, search->seen_on),
                                has_database ? search->database : 0, !site};
    return true;
}

static bool find(search_t *search, mxh_site_match_t *match)
{
    *match = (mxh_site_match_t){find_current(search), search->database, false};
    if (match->site) {
        return true;
    }
    /* A record has a tenant's login only once this check has passed, for that very home. Whose
     * a site's files are is for their reader to check. */
    const mxh_login_file_t *file = search->place.config->login_file;
    const char *fault = file && !search->place.config->is_database_at_home
                            ? mxh_login_file_fault(file, search->r)
                            : NULL;
    if (fault) {
        mxh_config_drop_login(search->r);
        search->database = mxh_place_database(&search->place);
    }
    bool is_site = enter(search, match);
    if (fault && match->site && mxh_log_is_due(&match->site->health.configuration_logged_at)) {
        mxh_log(MXH_LOG_WARNING, "the login in %s is not used: %s", file->path, fault);
    }
    return is_site;
}

static search_t begin_search(request_rec *r)
{
    search_t search = {
        .r = r, .place = mxh_place_of(r), .seen_on = (apr_uint32_t)apr_time_sec(r->request_time)};

    search.database = mxh_place_database(&search.place);
    return search;
}

apr_uint64_t mxh_site_match_database(request_rec *r)
{
    return mxh_config_of(r)->database ? begin_search(r).database : 0;
}

static void note_mistake(const request_rec *r, const mxh_config_t *config, mxh_site_t *site)
{
    const mxh_mistake_t *mistake = config->mode == MXH_OFF ? NULL : config->mistake;

    if (site->health.has_mistake != (mistake != NULL)) {
        site->health.has_mistake = mistake != NULL;
    }
    if (mistake && mxh_site_lock(site)) {
        site->mistake = (mxh_seen_mistake_t){.seen_at = r->request_time, .line = mistake->line};
        apr_cpystrn(site->mistake.path, mistake->path, sizeof(site->mistake.path));
        apr_cpystrn(site->mistake.message, mistake->message, sizeof(site->mistake.message));
        mxh_site_unlock(site);
    }
    if (mistake && mxh_log_is_due(&site->health.configuration_logged_at)) {
        mxh_log(MXH_LOG_ERROR, "%s, line %d: %s. The API there answers 500", mistake->path,
                mistake->line, mistake->message);
    }
}

bool mxh_site_match(request_rec *r, mxh_site_match_t *match)
{
    search_t search = begin_search(r);

    if (!find(&search, match)) {
        return false;
    }
    if (match->site) {
        note_mistake(r, search.place.config, match->site);
    }
    if (match->site && *mxh_registry_seen_on(mxh_sites, match->site) < search.seen_on) {
        *mxh_registry_seen_on(mxh_sites, match->site) = search.seen_on;
    }
    return true;
}

/* Anyone may send one. It shows them nothing, and without the site's id does no more than a visit.
 */
int mxh_site_match_answer_knock(request_rec *r)
{
    const char *header =
        r->method_number == M_OPTIONS ? apr_table_get(r->headers_in, MXH_KNOCK_HEADER) : NULL;
    mxh_site_match_t match;
    char *rest;

    if (!header) {
        return DECLINED;
    }
    search_t search = begin_search(r);
    search.knocked = strtoull(header, &rest, 10);

    apr_uint64_t seen_on = strtoull(rest, NULL, 10),
                 oldest = search.seen_on - MXH_SITE_LIFETIME_SECONDS + RECALL_GRACE_SECONDS;
    search.seen_on = (apr_uint32_t)MXH_MIN(MXH_MAX(seen_on, oldest), search.seen_on);
    if (search.place.config->database && search.place.config->htaccess) {
        find(&search, &match);
    }
    r->status = HTTP_NO_CONTENT;
    return DONE;
}
