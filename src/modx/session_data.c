#include "modx/session_data.h"

#include <apr_lib.h>

#define LOGINS "modx.user.contextTokens"

/* Each of these consumes the start of `text`, which after a failure is of no further use. */

static bool take(mxh_span_t *text, const char *literal)
{
    bool is_there = mxh_span_starts(*text, mxh_span(literal));

    *text = mxh_span_after(*text, is_there ? strlen(literal) : 0);
    return is_there;
}

static bool take_until(mxh_span_t *text, char end, mxh_span_t *before)
{
    const char *found = memchr(text->data, end, text->size);

    if (found) {
        *before = (mxh_span_t){text->data, (apr_size_t)(found - text->data)};
        *text = mxh_span_after(*text, before->size + 1);
    }
    return found != NULL;
}

static bool take_number(mxh_span_t *text, apr_uint32_t *number)
{
    apr_uint64_t sum = 0;
    apr_size_t digits = 0;

    while (digits < text->size && apr_isdigit(text->data[digits]) && sum <= APR_UINT32_MAX) {
        sum = sum * 10 + (apr_uint64_t)(text->data[digits++] - '0');
    }
    *text = mxh_span_after(*text, digits);
    *number = (apr_uint32_t)sum;
    return digits && sum <= APR_UINT32_MAX;
}

/* A length, and that many bytes between `open` and `close`. */
static bool take_counted(mxh_span_t *text, const char *open, const char *close, mxh_span_t *bytes)
{
    apr_uint32_t size;

    if (!take_number(text, &size) || !take(text, open) || size > text->size) {
        return false;
    }
    *bytes = (mxh_span_t){text->data, size};
    *text = mxh_span_after(*text, size);
    return take(text, close);
}

/* A string or an integer, as text. */
static bool take_scalar(mxh_span_t *text, mxh_span_t *value)
{
    return take(text, "s:") ? take_counted(text, ":\"", "\";", value)
                            : take(text, "i:") && take_until(text, ';', value);
}

static bool open_members(mxh_span_t *text)
{
    apr_uint32_t count;

    return take_number(text, &count) && take(text, ":{");
}

/* It counts the open arrays and objects, so no nesting is too deep. */
static bool skip_value(mxh_span_t *text)
{
    apr_size_t depth = 0;
    mxh_span_t skipped;
    bool is_sound;

    do {
        if (depth && take(text, "}")) {
            is_sound = true;
            depth--;
        }
        else if (take(text, "s:") || take(text, "E:")) {
            is_sound = take_counted(text, ":\"", "\";", &skipped);
        }
        else if (take(text, "a:")) {
            is_sound = open_members(text);
            depth++;
        }
        else if (take(text, "O:")) {
            is_sound = take_counted(text, ":\"", "\":", &skipped) && open_members(text);
            depth++;
        }
        else if (take(text, "C:")) {
            is_sound = take_counted(text, ":\"", "\":", &skipped)
                       && take_counted(text, ":{", "}", &skipped);
        }
        else {
            is_sound = text->size && *text->data && strchr("NbidrR", *text->data)
                       && take_until(text, ';', &skipped);
        }
    } while (is_sound && depth);
    return is_sound;
}

/* Leaves `text`, which starts with an array, at the value of its member `key`. */
static bool seek_member(mxh_span_t *text, mxh_span_t key)
{
    bool is_sound = take(text, "a:") && open_members(text);

    for (mxh_span_t found; is_sound && take_scalar(text, &found); is_sound = skip_value(text)) {
        if (mxh_span_equals(found, key)) {
            return true;
        }
    }
    return false;
}

/* The same in PHP's default format, which is name|value with no separator. */
static bool seek_variable(mxh_span_t *text, mxh_span_t name)
{
    bool is_sound = true;

    for (mxh_span_t found; is_sound && take_until(text, '|', &found); is_sound = skip_value(text)) {
        if (mxh_span_equals(found, name)) {
            return true;
        }
    }
    return false;
}

/* In the other formats the first bar may lie in a visitor's text, and what follows be forged. They
 * have a quote or a byte that is not text before it. */
static bool has_default_format(mxh_span_t data)
{
    apr_size_t at = 0;

    while (at < data.size && data.data[at] >= ' ' && data.data[at] <= '~' && data.data[at] != '"'
           && data.data[at] != '|') {
        at++;
    }
    return at < data.size && data.data[at] == '|';
}

apr_uint32_t mxh_session_data_user(mxh_span_t data, mxh_span_t context)
{
    /* With session.serialize_handler = php_serialize, the whole session is one array. */
    bool has_logins = has_default_format(data) ? seek_variable(&data, mxh_span(LOGINS))
                                               : seek_member(&data, mxh_span(LOGINS));
    apr_uint32_t user;
    mxh_span_t value;

    return has_logins && seek_member(&data, context) && take_scalar(&data, &value)
                   && take_number(&value, &user) && !value.size
               ? user
               : 0;
}
