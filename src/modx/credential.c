#include "modx/credential.h"

#include <apr_escape.h>

/* These take NULL, and give it where the text does not start so. */

static inline const char *after_scheme(const char *text)
{
    static const char scheme[] = "bearer";

    for (const char *letter = scheme; text && *letter; letter++) {
        text = (*text | 0x20) == *letter ? text + 1 : NULL;
    }
    return text && (*text == ' ' || *text == '\t') ? text : NULL;
}

/* "mxh_" or "mxt_", after any blanks. */
static inline const char *after_mark(const char *text, char mark)
{
    while (text && (*text == ' ' || *text == '\t')) {
        text++;
    }
    return text && text[0] == 'm' && text[1] == 'x' && text[2] == mark && text[3] == '_' ? text + 4
                                                                                         : NULL;
}

bool mxh_credential_find(mxh_credential_kind_t kind, const char *x_api_key,
                         const char *authorization, mxh_credential_t *credential)
{
    const char mark = kind == MXH_OAUTH_TOKEN ? 't' : 'h';
    const char *text = after_mark(x_api_key, mark);
    bool is_bearer = !text;

    if (is_bearer && !(text = after_mark(after_scheme(authorization), mark))) {
        return false;
    }
    mxh_span_t token = mxh_span(text);
    while (token.size && mxh_is_blank(token.data[token.size - 1])) {
        token.size--;
    }
    if (is_bearer && strcspn(text, " \t") < token.size) {
        return false;
    }

    const char *underscore = memchr(token.data, '_', token.size);
    if (!underscore) {
        return false;
    }
    credential->kind = kind;
    credential->id = (mxh_span_t){token.data, (apr_size_t)(underscore - token.data)};
    credential->secret = mxh_span_after(token, credential->id.size + 1);
    return credential->id.size && credential->secret.size;
}

/* Of two with the name, PHP takes the first, even if that has no value. */
bool mxh_credential_find_cookie(const char *cookies, mxh_span_t name, mxh_credential_t *credential)
{
    for (const char *at = name.size ? cookies : NULL; at; at = strchr(at, ';')) {
        while (*at == ';' || *at == ' ' || *at == '\t') {
            at++;
        }
        if (strncmp(at, name.data, name.size) == 0 && strchr("=;", at[name.size])) {
            const char *value = at + name.size + (at[name.size] == '=');
            const char *end = strchr(value, ';');

            *credential =
                (mxh_credential_t){.kind = MXH_SESSION,
                                   .id = {value, end ? (apr_size_t)(end - value) : strlen(value)}};
            return true;
        }
    }
    return false;
}

static inline bool is_in_session_ids(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == ','
           || c == '-';
}

/* MODX compares it exactly. PHP sends a comma in it as %2C. */
static bool name_session(mxh_span_t id, mxh_row_name_t *name)
{
    char decoded[3 * MXH_MAX_SESSION_ID_BYTES + 1];

    if (id.size < sizeof(decoded) && memchr(id.data, '%', id.size)) {
        if (apr_unescape_url(decoded, id.data, (apr_ssize_t)id.size, NULL, NULL, false, NULL)
            != APR_SUCCESS) {
            return false;
        }
        id = mxh_span(decoded);
    }
    if (!id.size || id.size > MXH_MAX_SESSION_ID_BYTES) {
        return false;
    }
    for (apr_size_t i = 0; i < id.size; i++) {
        if (!is_in_session_ids(id.data[i])) {
            return false;
        }
    }
    memcpy(name->id, id.data, id.size);
    name->id_size = (unsigned char)id.size;
    return true;
}

/* As the tables' collation compares it. */
static bool name_key(mxh_span_t id, mxh_row_name_t *name)
{
    id = mxh_span_chop(id, ' ');
    if (!id.size || id.size > MXH_MAX_ID_BYTES) {
        return false;
    }
    for (apr_size_t i = 0; i < id.size; i++) {
        char c = id.data[i];

        if (c < ' ' || c > '~') {
            return false;
        }
        name->id[i] = (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
    }
    name->id_size = (unsigned char)id.size;
    return true;
}

bool mxh_row_name_make(mxh_credential_kind_t kind, mxh_span_t id, mxh_row_name_t *name)
{
    *name = (mxh_row_name_t){.kind = (unsigned char)kind};
    return kind == MXH_SESSION ? name_session(id, name) : name_key(id, name);
}
