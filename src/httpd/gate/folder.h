/* The API of a site in a folder, which lies under that folder's URL. */
#ifndef MXH_FOLDER_H
#define MXH_FOLDER_H

#include "httpd/config/config.h"
#include "limits/route.h"

/* The prefix that leads the request to the API, or NULL. It is that of the settings, alone or
 * under the URL of a folder that configures the request. */
const mxh_blob_t *mxh_folder_find_prefix(request_rec *r, const mxh_config_t *config,
                                         const mxh_settings_t *settings, const mxh_target_t *target,
                                         mxh_route_t *route);

#endif
