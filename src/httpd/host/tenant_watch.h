/* Keeps tenants' sites served while they have no visitor.
 *
 * Only a request can read a .htaccess as httpd does, with its variables, its conditions and, under
 * mpm-itk, its owner's rights. So after a start, and when such a file changes, the watch knocks: it
 * sends the site a request of its own. A site whose knock does not confirm it is served no more. */
#ifndef MXH_TENANT_WATCH_H
#define MXH_TENANT_WATCH_H

#include <stdatomic.h>
#include <stdbool.h>

/* On a thread of its own, until the service stops, since a file system may hang. `has_recalled` is
 * in shared memory, and says whether the state directory has been read. */
bool mxh_tenant_watch_start(atomic_bool *has_recalled);

#endif
