/* The values of PHP's expressions, as far as they can be had without running anything: literals,
 * arrays, concatenation, what is known already, __DIR__, __FILE__ and dirname(). */
#ifndef MXH_PHP_VALUES_H
#define MXH_PHP_VALUES_H

#include <apr_hash.h>

#include "modx/php_tokens.h"

/* What runs code, or sets variables, that the file does not show. */
#define MXH_PHP_INCLUDES "include include_once require require_once eval extract"

/* With neither a text nor items, it is computed: only PHP could tell. */
typedef struct {
    const char *text;  /* as PHP would print it. A class's constant is its name: "PDO::X" */
    apr_hash_t *items; /* of an array: const mxh_php_value_t *, by the text of their keys */
    int line;
} mxh_php_value_t;

typedef struct {
    apr_pool_t *pool;
    apr_hash_t *constants, *variables; /* const mxh_php_value_t *, by name */

    const char *path; /* of the file that is being read */
    mxh_php_token_t token;
    int depth;
    apr_size_t bytes_made;
} mxh_php_t;

/* Whether the token is one of these names or signs, which are separated by spaces. */
bool mxh_php_is(const mxh_php_t *php, const char *words);

/* The same, passing the token if it is. */
bool mxh_php_take(mxh_php_t *php, const char *words);

/* Passes an expression. NULL, and somewhere inside it, where it is not of the kind above. An array
 * may have computed items. */
mxh_php_value_t *mxh_php_take_value(mxh_php_t *php);

mxh_php_value_t *mxh_php_computed(const mxh_php_t *php);

#endif
