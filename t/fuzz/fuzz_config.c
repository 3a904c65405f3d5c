/* A site's config.core.php and its config.inc.php, and the connection that comes of them. */
#include "fuzz.h"

#include "db/parameters.h"
#include "db/pdo.h"
#include "modx/site_files.h"

/* Whatever the files say, the hoster's server stands, and the login arrives as it was read. */
static void try_login(const mxh_site_files_t *files, apr_pool_t *pool)
{
    mxh_pdo_t pdo = {.dsn = files->texts[MXH_SITE_DSN],
                     .user = files->texts[MXH_SITE_USER],
                     .password = files->texts[MXH_SITE_PASSWORD],
                     .init_command = files->texts[MXH_SITE_INIT_COMMAND],
                     .ssl_cipher = files->texts[MXH_SITE_SSL_CIPHER]};
    const char *parameters;

    mxh_pdo_parameters(&pdo, NULL, &parameters, pool);
    if (mxh_pdo_parameters(&pdo, "host=db", &parameters, pool)) {
        return;
    }
    const apr_table_t *values = mxh_parameters_read(parameters, pool);
    REQUIRE(strcmp(apr_table_get(values, "host"), "db") == 0);
    REQUIRE(!apr_table_get(values, "port") && !apr_table_get(values, "sock"));
    REQUIRE(!apr_table_get(values, "group") && !apr_table_get(values, "ssl-ca"));
    REQUIRE(!*pdo.password || strcmp(apr_table_get(values, "pass"), pdo.password) == 0);
}

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_site_files_t files = {0}, direct = {.texts[MXH_SITE_DSN] = "mysql:dbname="};
    mxh_php_t *php = mxh_php_create(pool);
    char *dsn = direct.texts[MXH_SITE_DSN];

    mxh_php_read(php, "/site/config.core.php", apr_pstrcat(pool, "<?php ", lines[0], NULL));
    mxh_php_read(php, "/site/core/config/config.inc.php", lines[2]);
    mxh_site_files_describe(&files, php);
    REQUIRE(files.options[sizeof(files.options) - 1] == '\0');
    try_login(&files, pool);

    apr_cpystrn(dsn + strlen(dsn), lines[0], MXH_SITE_TEXT_SIZE - strlen(dsn));
    apr_cpystrn(direct.texts[MXH_SITE_USER], lines[1], MXH_SITE_TEXT_SIZE);
    apr_cpystrn(direct.texts[MXH_SITE_PASSWORD], lines[2], MXH_SITE_TEXT_SIZE);
    try_login(&direct, pool);
}
