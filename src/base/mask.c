#include "base/mask.h"

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/text.h"

#define MASK "***"
#define SHORTEST_TOKEN 12

/* Room for the longest URL: a login that is cut short of its "@" would not be recognised. */
#define FORMATTED_SIZE 9216
#define MASKED_SIZE 2048

static bool names_a_secret(mxh_span_t name)
{
    static const char *const signs[] = {"secret", "token", "key", "pass", "auth", "sig"};

    for (; name.size; name = mxh_span_after(name, 1)) {
        for (apr_size_t i = 0; i < MXH_COUNT(signs); i++) {
            apr_size_t size = strlen(signs[i]);

            if (size <= name.size && apr_cstr_casecmpn(name.data, signs[i], size) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* The secret that the punctuation at `at` introduces. It is empty where there is none. */
static mxh_span_t find_secret(const char *at)
{
    if (strncmp(at, "://", 3) == 0) {
        mxh_span_t login = {at + 3, strcspn(at + 3, "/?# ")};

        while (login.size && login.data[login.size] != '@') {
            login.size--;
        }
        return login;
    }
    if (*at == '?' || *at == '&') {
        mxh_span_t name = {at + 1, strcspn(at + 1, "=?&# ")};

        if (name.data[name.size] == '=') {
            const char *start = name.data + name.size + 1;
            mxh_span_t value = {start, strcspn(start, "&# ")};

            /* A login page is told where to return to, so a value may be a whole URL. */
            if (value.size >= SHORTEST_TOKEN || names_a_secret(name)) {
                return value;
            }
        }
    }
    return (mxh_span_t){at, 0};
}

static void append(char **end, const char *limit, mxh_span_t text)
{
    apr_size_t size = MXH_MIN(text.size, (apr_size_t)(limit - *end));

    memcpy(*end, text.data, size);
    *end += size;
}

void mxh_mask_urls(char *out, apr_size_t capacity, const char *text)
{
    const char *limit = out + capacity - 1;

    while (*text && out < limit) {
        mxh_span_t secret = find_secret(text);

        if (secret.size) {
            append(&out, limit, (mxh_span_t){text, (apr_size_t)(secret.data - text)});
            append(&out, limit, mxh_span(MASK));
            text = secret.data + secret.size;
        }
        else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

void mxh_mask_format(char *out, apr_size_t capacity, const char *format, va_list arguments)
{
    char formatted[FORMATTED_SIZE], masked[MASKED_SIZE];

    apr_vsnprintf(formatted, sizeof(formatted), format, arguments);
    mxh_mask_urls(masked, sizeof(masked), formatted);
    mxh_text_clean(out, capacity, mxh_span(masked));
}
