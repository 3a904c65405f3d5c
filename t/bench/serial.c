/* The serial baseline: one row at a time, each with a new connection and an UPDATE of its own.
 * Usage: serial MYSQL-PARAMETERS CA-FILE */
#include <stdio.h>

#include <apr_general.h>
#include <apr_strings.h>
#include <curl/curl.h>

#include "base/clock.h"
#include "webhook/http/signature.h"
#include "webhook/store/outbox.h"

static size_t discard(const char *bytes, size_t one, size_t size, void *data)
{
    (void)bytes, (void)one, (void)data;
    return size;
}

static bool post(const mxh_span_t *row, const char *ca_file, apr_pool_t *pool)
{
    char signature[MXH_SIGNATURE_SIZE];
    CURL *easy = curl_easy_init();
    long status = 0;

    mxh_signature_make(row[2], mxh_clock_unix(), row[3], signature);
    struct curl_slist *headers =
        curl_slist_append(NULL, apr_pstrcat(pool, "X-MxHeadless-Signature: ", signature, NULL));
    curl_easy_setopt(easy, CURLOPT_URL, row[1].data);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, row[3].data);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
    curl_easy_perform(easy);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    return status == 200;
}

static bool drain(mxh_db_t *db, const char *ca_file, apr_pool_t *pool)
{
    const char *table = mxh_db_table(db, pool, MXH_DELIVERIES_TABLE);
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT id, url, secret, payload FROM %s WHERE status = 'pending'", table);

    for (int i = 0; rows && i < rows->count; i++) {
        if (!post(rows->items[i], ca_file, pool)) {
            return mxh_db_fail(db, "the receiver did not answer 200");
        }
        if (mxh_db_run(db, pool,
                       "UPDATE %s SET status = 'delivered', attempts = 1, delivered_on = %u"
                       " WHERE id = %s",
                       table, mxh_clock_unix(), rows->items[i][0].data)
            != 1) {
            return false;
        }
    }
    return rows != NULL;
}

int main(int count, char **arguments)
{
    mxh_settings_t settings = {0};
    mxh_database_t database;

    apr_initialize();
    curl_global_init(CURL_GLOBAL_DEFAULT);

    apr_pool_t *pool = mxh_pool_create("serial");
    mxh_settings_init(pool);
    if (count != 3 || mxh_db_load_driver(false, pool)
        || mxh_database_set(&settings, "mysql", arguments[1], pool)) {
        return 2;
    }
    mxh_database_from_layers(&(mxh_layers_t){.admin = &settings}, &database);

    mxh_db_t *db = mxh_db_create(&database, MXH_DB_PATIENT);
    bool drained = mxh_db_connect(db) && drain(db, arguments[2], pool);
    if (!drained) {
        fprintf(stderr, "%s\n", mxh_db_error(db));
    }
    mxh_db_destroy(db);
    return !drained;
}
