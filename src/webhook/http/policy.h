/* Where a webhook may go. These functions are pure: they resolve and connect nothing. */
#ifndef MXH_POLICY_H
#define MXH_POLICY_H

#include "settings/settings.h"

#define MXH_MAX_HOST_BYTES 255

/* Its pointers lead into settings that outlive every sender. */
typedef struct {
    bool allow_private;
    mxh_networks_t networks;
    const char *ca_file; /* or NULL for the system's */
    apr_int64_t timeout_ms;
    apr_uint64_t digest; /* equal for policies that may share connections */
} mxh_policy_t;

typedef struct {
    bool is_https;
    bool has_local_name;               /* localhost, or under .localhost, .local or .test */
    char host[MXH_MAX_HOST_BYTES + 1]; /* an IPv6 address loses its brackets */
} mxh_url_t;

typedef enum {
    MXH_REACH_REFUSED,
    MXH_REACH_VERIFIED,  /* with the certificate checked */
    MXH_REACH_UNVERIFIED /* a private address that only allow_private admits */
} mxh_reach_t;

mxh_policy_t mxh_policy_from_settings(const mxh_settings_t *settings);

/* Returns NULL, or why no policy could deliver to this URL. A NUL follows `text`. */
const char *mxh_url_parse(mxh_span_t text, mxh_url_t *url);

/* False for a local name where no private address is allowed: it need not be resolved. */
bool mxh_policy_allows_name(const mxh_policy_t *policy, const mxh_url_t *url);

mxh_reach_t mxh_policy_reach(const mxh_policy_t *policy, const mxh_url_t *url,
                             const mxh_address_t *address);

#endif
