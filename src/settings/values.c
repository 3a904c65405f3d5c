#include "settings/values.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_lib.h>
#include <apr_network_io.h>
#include <apr_strings.h>
#include <apr_tables.h>

#include "base/digest.h"
#include "base/util.h"

#define MEMCACHED_PORT 11211
#define MAX_SOCKET_PATH 100
#define MAX_HOST_NAME 253
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *const mode_names[] = {"Off", "On", "Shadow"};

mxh_settings_t mxh_settings_defaults;

const mxh_blob_t *mxh_blob_make(apr_pool_t *pool, const void *data, apr_size_t size)
{
    mxh_blob_t *blob = apr_palloc(pool, sizeof(*blob) + size + 1);

    blob->digest = mxh_digest(data, size);
    blob->size = size;
    memcpy(blob->data, data, size);
    blob->data[size] = '\0';
    return blob;
}

void mxh_settings_init(apr_pool_t *pool)
{
    const mxh_blob_t *empty = mxh_blob_make(pool, "", 0);

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (mxh_setting_table[id].fallback) {
            mxh_settings_parse(&mxh_settings_defaults, id, mxh_setting_table[id].fallback, pool);
        }
        else {
            mxh_settings_defaults.values[id].blob = empty;
        }
    }
    mxh_settings_defaults.given = 0;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && apr_cstr_casecmp(text, *words) != 0) {
        words++;
    }
    return *words != NULL;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static const char *parse_mode(const char *text, mxh_value_t *value)
{
    for (value->number = MXH_OFF; value->number <= MXH_SHADOW; value->number++) {
        if (apr_cstr_casecmp(text, mode_names[value->number]) == 0) {
            return NULL;
        }
    }
    return "On, Off or Shadow";
}

static const char *parse_flag(const char *text, mxh_value_t *value)
{
    static const char *const yes[] = {"on", "1", "true", "yes", NULL};
    static const char *const no[] = {"off", "0", "false", "no", NULL};

    value->number = is_one_of(text, yes);
    return value->number || is_one_of(text, no) ? NULL : "On or Off";
}

static bool in_range(const mxh_setting_t *setting, apr_int64_t number)
{
    return number >= setting->min && number <= setting->max;
}

static const char *parse_number(const mxh_setting_t *setting, const char *text, mxh_value_t *value,
                                apr_pool_t *pool)
{
    if (mxh_text_number(text, &value->number) && in_range(setting, value->number)) {
        return NULL;
    }
    return apr_psprintf(pool, "a whole number from %" APR_INT64_T_FMT " to %" APR_INT64_T_FMT,
                        MXH_MAX(setting->min, 0), setting->max);
}

static const char *parse_size(const mxh_setting_t *setting, const char *text, mxh_value_t *value,
                              apr_pool_t *pool)
{
    if (mxh_text_size(text, &value->number) && in_range(setting, value->number)) {
        return NULL;
    }
    return apr_psprintf(pool,
                        "a size from %" APR_INT64_T_FMT " to %" APR_INT64_T_FMT " bytes: a whole "
                        "number, or a number with K, M or G",
                        setting->min, setting->max);
}

static const char *parse_time(const mxh_setting_t *setting, const char *text, mxh_value_t *value,
                              apr_pool_t *pool)
{
    bool whole_seconds = setting->type == MXH_TYPE_SECONDS;
    bool bare_ms = setting->type == MXH_TYPE_SHORT_TIMEOUT;
    apr_int64_t unit = whole_seconds ? 1000 : 1, ms;

    if (mxh_text_duration(text, bare_ms ? 1 : 1000, &ms) && ms % unit == 0
        && in_range(setting, ms / unit)) {
        value->number = ms / unit;
        return NULL;
    }
    return apr_psprintf(pool,
                        "a time from %" APR_INT64_T_FMT "%s to %" APR_INT64_T_FMT "s: a whole "
                        "number of %s, or a number with ms, s, m, h or d",
                        setting->min, whole_seconds ? "s" : "ms", setting->max * unit / 1000,
                        bare_ms ? "milliseconds" : "seconds");
}

static const mxh_blob_t *text_blob(apr_pool_t *pool, const char *text)
{
    return mxh_blob_make(pool, text, strlen(text));
}

static char *without_last_slashes(char *text)
{
    text[mxh_span_chop(mxh_span(text), '/').size] = '\0';
    return text;
}

static const char *parse_text(const mxh_setting_t *setting, char *text, mxh_value_t *value,
                              apr_pool_t *pool)
{
    const char *kind = "text";
    bool valid = true;

    if (setting->type == MXH_TYPE_PREFIX) {
        kind = "a path such as /api, with no spaces or query,";
        valid = *text;
        text = without_last_slashes(*text == '/' ? text : apr_pstrcat(pool, "/", text, NULL));
        valid = valid && is_made_of(text, ALPHANUMERIC "/-._~%!$&'()*+,;=@") && !strstr(text, "//");
    }
    else if (setting->type == MXH_TYPE_TABLE_PREFIX) {
        kind = "letters, digits, _, - and $,";
        valid = is_made_of(text, ALPHANUMERIC "_-$");
    }
    if (!valid || !in_range(setting, (apr_int64_t)strlen(text))) {
        return apr_psprintf(pool, "%s of %" APR_INT64_T_FMT " to %" APR_INT64_T_FMT " bytes", kind,
                            setting->min, setting->max);
    }
    value->blob = text_blob(pool, text);
    return NULL;
}

static const char *parse_networks(const char *text, mxh_value_t *value, apr_pool_t *pool)
{
    apr_array_header_t *networks = apr_array_make(pool, 4, sizeof(mxh_network_t));
    mxh_span_t list = mxh_span(text), word;

    while (mxh_span_next_word(&list, &word)) {
        if (!mxh_network_parse(word, apr_array_push(networks))) {
            return apr_psprintf(pool,
                                "addresses or CIDR networks such as 192.0.2.1 or 2001:db8::/32, "
                                "which item %d is not",
                                networks->nelts);
        }
    }
    value->blob =
        mxh_blob_make(pool, networks->elts, (apr_size_t)networks->nelts * sizeof(mxh_network_t));
    return NULL;
}

/* As browsers send it: lower case, with no path. */
static const char *normalise_origin(char *word)
{
    for (char *c = without_last_slashes(word); *c; c++) {
        *c = (char)apr_tolower(*c);
    }
    const char *host = strstr(word, "://");
    bool valid = host ? host > word && host[3] && !strpbrk(host + 3, "/?#*")
                      : strcmp(word, "*") == 0 || strcmp(word, "null") == 0;
    return valid ? word : NULL;
}

static const char *normalise_server(const char *word, apr_pool_t *pool)
{
    char *host, *scope;
    apr_port_t port;

    if (apr_cstr_casecmpn(word, "unix:/", 6) == 0) {
        word += 5;
    }
    if (*word == '/') {
        return strlen(word) <= MAX_SOCKET_PATH ? word : NULL;
    }
    if (apr_parse_addr_port(&host, &scope, &port, word, pool) != APR_SUCCESS || !host || scope
        || !*host || strlen(host) > MAX_HOST_NAME || !is_made_of(host, ALPHANUMERIC "._-")) {
        return NULL;
    }
    for (char *c = host; *c; c++) {
        *c = (char)apr_tolower(*c);
    }
    return apr_psprintf(pool, "%s:%d", host, port ? port : MEMCACHED_PORT);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *parse_words(const mxh_setting_t *setting, const char *text, mxh_value_t *value,
                               apr_pool_t *pool)
{
    apr_array_header_t *words = apr_array_make(pool, 4, sizeof(const char *));
    mxh_span_t list = mxh_span(text), span;

    while (mxh_span_next_word(&list, &span)) {
        char *typed = apr_pstrmemdup(pool, span.data, span.size);
        const char *word = typed;

        if (setting->type == MXH_TYPE_ORIGINS && !(word = normalise_origin(typed))) {
            return "origins such as https://app.example, or *";
        }
        if (setting->type == MXH_TYPE_SERVERS && !(word = normalise_server(typed, pool))) {
            return "servers as host:port or /path/to/socket (apr_memcache cannot connect over "
                   "IPv6)";
        }
        APR_ARRAY_PUSH(words, const char *) = word;
    }
    /* Hosts must agree on a key's server, whatever order each lists them in. */
    if (setting->type == MXH_TYPE_SERVERS) {
        qsort(words->elts, (size_t)words->nelts, sizeof(const char *), compare_words);
    }
    value->blob = text_blob(pool, apr_array_pstrcat(pool, words, ','));
    return NULL;
}

static const char *parse_value(const mxh_setting_t *setting, char *text, mxh_value_t *value,
                               apr_pool_t *pool)
{
    switch (setting->type) {
    case MXH_TYPE_MODE:
        return parse_mode(text, value);
    case MXH_TYPE_FLAG:
        return parse_flag(text, value);
    case MXH_TYPE_NUMBER:
        return parse_number(setting, text, value, pool);
    case MXH_TYPE_SIZE:
        return parse_size(setting, text, value, pool);
    case MXH_TYPE_SECONDS:
    case MXH_TYPE_TIMEOUT:
    case MXH_TYPE_SHORT_TIMEOUT:
        return parse_time(setting, text, value, pool);
    case MXH_TYPE_NETWORKS:
        return parse_networks(apr_cstr_casecmp(text, "none") == 0 ? "" : text, value, pool);
    case MXH_TYPE_ORIGINS:
    case MXH_TYPE_SERVERS:
        return parse_words(setting, apr_cstr_casecmp(text, "none") == 0 ? "" : text, value, pool);
    case MXH_TYPE_WORDS:
        return parse_words(setting, text, value, pool);
    default:
        return parse_text(setting, text, value, pool);
    }
}

/* Text that is copied from a web page has no-break spaces. */
static const char *with_plain_spaces(const char *text, apr_pool_t *pool)
{
    static const char no_break[] = "\u00a0";
    char *plain = apr_pcalloc(pool, strlen(text) + 1);

    for (char *out = plain; *text; out++) {
        const char *rest = apr_cstr_skip_prefix(text, no_break);

        *out = *(rest ? " " : text);
        text = rest ? rest : text + 1;
    }
    return plain;
}

const char *mxh_settings_parse(mxh_settings_t *settings, mxh_setting_id_t id, const char *text,
                               apr_pool_t *pool)
{
    bool is_pasted = mxh_setting_table[id].type != MXH_TYPE_TEXT && strchr(text, '\xa0');
    mxh_span_t trimmed = mxh_span_trim(mxh_span(is_pasted ? with_plain_spaces(text, pool) : text));
    mxh_value_t value = {0};
    const char *accepted = parse_value(
        &mxh_setting_table[id], apr_pstrmemdup(pool, trimmed.data, trimmed.size), &value, pool);

    if (!accepted) {
        mxh_settings_put(settings, id, value);
    }
    return accepted;
}

static const char *format_networks(mxh_networks_t networks, apr_pool_t *pool)
{
    apr_array_header_t *words = apr_array_make(pool, 4, sizeof(const char *));

    for (const mxh_network_t *n = networks.items; n < networks.items + networks.count; n++) {
        char base[MXH_ADDRESS_TEXT_SIZE];

        mxh_address_format(&n->base, base);
        APR_ARRAY_PUSH(words, const char *) =
            n->bits == 128 ? apr_pstrdup(pool, base)
                           : apr_psprintf(pool, "%s/%d", base,
                                          n->bits - (mxh_address_is_ipv4(&n->base) ? 96 : 0));
    }
    return apr_array_pstrcat(pool, words, ' ');
}

const char *mxh_settings_format(const mxh_settings_t *settings, mxh_setting_id_t id,
                                apr_pool_t *pool)
{
    switch (mxh_setting_table[id].type) {
    case MXH_TYPE_MODE:
    case MXH_TYPE_FLAG:
        return mode_names[mxh_number(settings, id)];
    case MXH_TYPE_NUMBER:
    case MXH_TYPE_SIZE:
    case MXH_TYPE_SECONDS:
        return apr_psprintf(pool, "%" APR_INT64_T_FMT, mxh_number(settings, id));
    case MXH_TYPE_TIMEOUT:
    case MXH_TYPE_SHORT_TIMEOUT:
        return apr_psprintf(pool, "%" APR_INT64_T_FMT "ms", mxh_number(settings, id));
    case MXH_TYPE_NETWORKS:
        return format_networks(mxh_networks(settings, id), pool);
    case MXH_TYPE_PREFIX:
        return mxh_text(settings, id).size ? mxh_text(settings, id).data : "/";
    default:
        return mxh_text(settings, id).data;
    }
}
