/* What the module tells the command of one request. A request to the API that has this header gets
 * it back, under Shadow too, with those of these words that hold. Anyone may ask, so they say
 * nothing that a visitor must not know. */
#ifndef MXH_PROBE_WORDS_H
#define MXH_PROBE_WORDS_H

#define MXH_PROBE_HEADER "MxHeadless-Probe"

#define MXH_PROBE_ON "on"
#define MXH_PROBE_SHADOW "shadow"
#define MXH_PROBE_COUNTED "counted"   /* the rate limit applied to it */
#define MXH_PROBE_SETTINGS "settings" /* the site's MODX settings are known */
#define MXH_PROBE_UNTRUSTED_PROXY "untrusted-proxy"
#define MXH_PROBE_PHP_COUNTED "php-counted" /* PHP's answer had rate headers of its own */

#endif
