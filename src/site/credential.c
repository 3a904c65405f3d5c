#include "site/credential.h"

#include <apr_cstr.h>

#define MARK_SIZE 4

static mxh_span_t bearer_token(const char *authorization)
{
    const apr_size_t scheme = sizeof("Bearer") - 1;
    const mxh_span_t none = {"", 0};

    if (!authorization
        || (strncmp(authorization, "Bearer", scheme) != 0
            && apr_cstr_casecmpn(authorization, "Bearer", scheme) != 0)
        || (authorization[scheme] != ' ' && authorization[scheme] != '\t')) {
        return none;
    }
    return mxh_span_trim(mxh_span(authorization + scheme));
}

bool mxh_credential_find(mxh_credential_kind_t kind, const char *x_api_key,
                         const char *authorization, mxh_credential_t *credential)
{
    const mxh_span_t mark = {kind == MXH_OAUTH_TOKEN ? "mxt_" : "mxh_", MARK_SIZE};
    mxh_span_t token = x_api_key ? mxh_span_trim(mxh_span(x_api_key)) : (mxh_span_t){"", 0};

    if (!mxh_span_starts(token, mark)) {
        token = bearer_token(authorization);
        if (!mxh_span_starts(token, mark) || memchr(token.data, ' ', token.size)
            || memchr(token.data, '\t', token.size)) {
            return false;
        }
    }
    token = mxh_span_after(token, MARK_SIZE);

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
    while (id.size && id.data[id.size - 1] == ' ') {
        id.size--;
    }
    if (!id.size || id.size > MXH_MAX_ID_BYTES) {
        return false;
    }
    name->text[0] = kind == MXH_OAUTH_TOKEN ? 't' : 'k';
    for (apr_size_t i = 0; i < id.size; i++) {
        char c = id.data[i];

        if (c < ' ' || c > '~') {
            return false;
        }
        name->text[1 + i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    name->size = (unsigned char)(1 + id.size);
    name->text[name->size] = '\0';
    return true;
}
