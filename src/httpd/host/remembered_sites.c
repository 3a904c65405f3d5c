#include "httpd/host/remembered_sites.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_escape.h>
#include <apr_file_io.h>
#include <apr_sha1.h>
#include <apr_strings.h>

#include "base/files.h"

/* A line is the format, the account, the address and the URL. */
#define FORMAT "1"
#define LINE_SIZE (MXH_URL_SIZE + 128)

enum {
    WORD_FORMAT,
    WORD_ACCOUNT,
    WORD_ADDRESS,
    WORD_URL,
    WORD_COUNT
};

/* The same in every run, as a site's id is not. */
static const char *file_name(const mxh_profile_t *profile, apr_pool_t *pool)
{
    const char *site =
        apr_pstrcat(pool, profile->name, "\n", profile->prefix, "\n", profile->home, NULL);
    unsigned char digest[APR_SHA1_DIGESTSIZE];
    apr_sha1_ctx_t context;

    apr_sha1_init(&context);
    apr_sha1_update(&context, site, (unsigned)strlen(site));
    apr_sha1_final(digest, &context);
    return apr_pescape_hex(pool, digest, sizeof(digest), 0);
}

apr_status_t mxh_remembered_sites_save(const char *directory, const mxh_profile_t *profile,
                                       apr_uint32_t seen_on, apr_pool_t *pool)
{
    const char *path = apr_pstrcat(pool, directory, "/", file_name(profile, pool), NULL);
    char address[MXH_ADDRESS_TEXT_SIZE];
    apr_status_t status = mxh_file_replace(
        path,
        apr_psprintf(pool, FORMAT " %" APR_UINT64_T_FMT " %s %s\n", profile->account,
                     mxh_address_format(&profile->entrance.address, address),
                     profile->entrance.url),
        pool);

    return status == APR_SUCCESS ? apr_file_mtime_set(path, apr_time_from_sec(seen_on), pool)
                                 : status;
}

static bool read_site(const char *path, mxh_remembered_site_t *site, apr_pool_t *pool)
{
    char line[LINE_SIZE] = "";
    apr_file_t *file;

    if (apr_file_open(&file, path, APR_FOPEN_READ | APR_FOPEN_BUFFERED, 0, pool) == APR_SUCCESS) {
        apr_file_gets(line, sizeof(line), file);
        apr_file_close(file);
    }
    const apr_array_header_t *split = apr_cstr_split(line, " \n", true, pool);
    const char *const *words = (const char *const *)split->elts;
    if (split->nelts != WORD_COUNT || strcmp(words[WORD_FORMAT], FORMAT) != 0) {
        return false;
    }
    site->account = strtoull(words[WORD_ACCOUNT], NULL, 10);
    apr_cpystrn(site->entrance.url, words[WORD_URL], sizeof(site->entrance.url));
    return mxh_address_parse(mxh_span(words[WORD_ADDRESS]), &site->entrance.address);
}

apr_array_header_t *mxh_remembered_sites_list(const char *directory, apr_uint32_t since,
                                              apr_pool_t *pool)
{
    apr_array_header_t *sites = apr_array_make(pool, 16, sizeof(mxh_remembered_site_t));
    apr_pool_t *scratch;
    apr_dir_t *listing;
    apr_finfo_t file;

    if (apr_dir_open(&listing, directory, pool) != APR_SUCCESS) {
        return sites;
    }
    apr_pool_create(&scratch, pool);
    for (apr_status_t status;
         (status = apr_dir_read(&file, APR_FINFO_TYPE | APR_FINFO_MTIME, listing)) == APR_SUCCESS
         || status == APR_INCOMPLETE;
         apr_pool_clear(scratch)) {
        if (status != APR_SUCCESS || file.filetype != APR_REG) {
            continue;
        }
        const char *path = apr_pstrcat(scratch, directory, "/", file.name, NULL);
        mxh_remembered_site_t site = {.seen_on = (apr_uint32_t)apr_time_sec(file.mtime)};
        if (read_site(path, &site, scratch)) {
            APR_ARRAY_PUSH(sites, mxh_remembered_site_t) = site;
        }
        if (site.seen_on < since) {
            apr_file_remove(path, scratch);
        }
    }
    apr_dir_close(listing);
    return sites;
}
