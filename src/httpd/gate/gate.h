/* Examines a request: is it the API's, whose is it, and are its sizes and its query in order? The
 * admission acts on that later. */
#ifndef MXH_GATE_H
#define MXH_GATE_H

#include <httpd.h>

/* translate_name: the core would refuse a path that is too long for a file name with 403. */
int mxh_gate_check_path(request_rec *r);

/* header_parser: the first hook that sees .htaccess, and that subrequests do not run. */
int mxh_gate_check(request_rec *r);

/* fixups: FallbackResource, DirectoryIndex and MultiViews can still turn a request into api.php. */
int mxh_gate_check_late(request_rec *r);

#endif
