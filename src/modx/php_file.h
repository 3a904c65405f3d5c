/* What a PHP file sets, read as text. It follows plain assignments, define(), const, and a block
 * under if (!defined(...)). Whatever any other statement could change counts as computed. */
#ifndef MXH_PHP_FILE_H
#define MXH_PHP_FILE_H

#include "modx/php_values.h"

mxh_php_t *mxh_php_create(apr_pool_t *pool);

/* As PHP's include: the file sees what earlier ones have set. */
void mxh_php_read(mxh_php_t *php, const char *path, const char *source);

/* NULL where no file has set it. */
const mxh_php_value_t *mxh_php_variable(const mxh_php_t *php, const char *name);
const mxh_php_value_t *mxh_php_constant(const mxh_php_t *php, const char *name);

#endif
