/* A subscription's fields, from what was typed. `label` is what the user knows the field by. None
 * of these uses the database. */
#ifndef MXH_FIELDS_H
#define MXH_FIELDS_H

#include "actions/action.h"

bool mxh_field_name(mxh_action_t *action, const char *label, const char *typed, const char **name);

bool mxh_field_url_has_scheme(const char *typed, apr_pool_t *pool);
bool mxh_field_url(mxh_action_t *action, const char *label, const char *typed, const char **url);

/* A random one where nothing was typed. */
bool mxh_field_secret(mxh_action_t *action, const char *label, const char *typed,
                      const char **secret);

/* Every event where nothing was typed. */
bool mxh_field_events(mxh_action_t *action, const char *typed, const apr_array_header_t **events);

/* Adds each of `typed` (const char *) to `lines`, in place of one with the same name. */
bool mxh_field_headers(mxh_action_t *action, const char *label, const apr_array_header_t *typed,
                       mxh_span_t *lines);

/* "Name: ***, Other: ***", or NULL where there are none. */
const char *mxh_field_show_headers(mxh_span_t lines, apr_pool_t *pool);

#endif
