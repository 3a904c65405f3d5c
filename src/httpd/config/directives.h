/* Reads the directives. In .htaccess this runs for every request, on its thread: there it changes
 * nothing but the request's own configuration. */
#ifndef MXH_DIRECTIVES_H
#define MXH_DIRECTIVES_H

#include "httpd/config/config.h"

extern command_rec mxh_directives[];

#endif
