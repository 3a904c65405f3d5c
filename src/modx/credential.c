#include "modx/credential.h"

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

bool mxh_row_name_make(mxh_credential_kind_t kind, mxh_span_t id, mxh_row_name_t *name)
{
    id = mxh_span_chop(id, ' ');
    if (!id.size || id.size > MXH_MAX_ID_BYTES) {
        return false;
    }
    *name = (mxh_row_name_t){.kind = (unsigned char)kind};
    for (apr_size_t i = 0; i < id.size; i++) {
        if (id.data[i] < ' ' || id.data[i] > '~') {
            return false;
        }
        name->id[i] =
            (char)(id.data[i] >= 'A' && id.data[i] <= 'Z' ? id.data[i] | 0x20 : id.data[i]);
    }
    return true;
}
