/* What a site's config.core.php and config.inc.php say of its database, read as text. */
#ifndef MXH_SITE_FILES_H
#define MXH_SITE_FILES_H

#include "base/parcel.h"
#include "base/util.h"
#include "modx/php_file.h"

#define MXH_MAX_SITE_FILE_BYTES ((apr_size_t)256 * 1024)
#define MXH_SITE_TEXT_SIZE 512

typedef enum {
    MXH_SITE_FAULT, /* where this is not empty, the others mean nothing */
    MXH_SITE_DSN,
    MXH_SITE_USER,
    MXH_SITE_PASSWORD,
    MXH_SITE_TABLE_PREFIX,
    MXH_SITE_INIT_COMMAND,
    MXH_SITE_SSL_VERIFY,
    MXH_SITE_SSL_CIPHER,
    MXH_SITE_SSL_CAPATH,
    MXH_SITE_SSL_CA,
    MXH_SITE_SSL_CERT,
    MXH_SITE_SSL_KEY,
    MXH_SITE_TEXT_COUNT
} mxh_site_text_t;

/* It holds no pointers, and so can be sent to another process. */
typedef struct {
    char texts[MXH_SITE_TEXT_COUNT][MXH_SITE_TEXT_SIZE];

    /* The package's keys in $config_options: a key, a NUL, its value, a NUL; and last an empty key.
     * A value that is computed is MXH_COMPUTED_OPTION. */
    char options[8192];
    bool has_all_options;

    uid_t owner; /* the user, beside root, whose files may be read */
} mxh_site_files_t;

#define MXH_COMPUTED_OPTION "\x01"

/* From the files that `php` has read. */
void mxh_site_files_describe(mxh_site_files_t *files, const mxh_php_t *php);

/* Reads the site in the current directory, once `files` has its owner.
 *
 * TLS files are then in memory: `copies` has one for each of MXH_SITE_SSL_CA, _CERT and _KEY that
 * is not empty, in that order. A directory of authorities has become part of the first. */
void mxh_site_files_read(mxh_site_files_t *files, mxh_descriptors_t *copies, apr_pool_t *pool);

/* Sets the fault, unless there is one. Returns false. */
bool mxh_site_files_fail(mxh_site_files_t *files, const char *format, ...) MXH_PRINTF(2, 3);

#endif
