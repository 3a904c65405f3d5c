#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_lib.h>

#include "base/util.h"

bool mxh_span_spells(mxh_span_t span, const char *word)
{
    return span.size == strlen(word) && apr_cstr_casecmpn(span.data, word, span.size) == 0;
}

bool mxh_span_is_among(mxh_span_t span, const char *words)
{
    mxh_span_t list = mxh_span(words), word;

    while (mxh_span_next_word(&list, &word)) {
        if (span.size == word.size && apr_cstr_casecmpn(span.data, word.data, span.size) == 0) {
            return true;
        }
    }
    return false;
}

mxh_span_t mxh_span_trim(mxh_span_t span)
{
    while (span.size && mxh_is_blank(span.data[0])) {
        span = mxh_span_after(span, 1);
    }
    while (span.size && mxh_is_blank(span.data[span.size - 1])) {
        span.size--;
    }
    return span;
}

static bool is_separator(char c)
{
    return c == ',' || mxh_is_blank(c);
}

bool mxh_span_next_word(mxh_span_t *list, mxh_span_t *word)
{
    while (list->size && is_separator(list->data[0])) {
        *list = mxh_span_after(*list, 1);
    }
    *word = (mxh_span_t){list->data, 0};
    while (word->size < list->size && !is_separator(list->data[word->size])) {
        word->size++;
    }
    *list = mxh_span_after(*list, word->size);
    return word->size > 0;
}

bool mxh_list_has(mxh_span_t list, mxh_span_t word)
{
    mxh_span_t item;

    while (mxh_span_next_word(&list, &item)) {
        if (mxh_span_equals(item, word)) {
            return true;
        }
    }
    return false;
}

/* The length of the character that starts `text`, or 0 where it is not well-formed UTF-8. */
static apr_size_t decode_character(mxh_span_t text, apr_uint32_t *code)
{
    static const apr_uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;

    *code = bytes[0];
    if (*code < 0x80) {
        return 1;
    }
    apr_size_t size = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
    if (*code < 0xC0 || *code > 0xF4 || size > text.size) {
        return 0;
    }
    *code &= 0x7FU >> size;
    for (apr_size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[size] || *code > 0x10FFFF || surrogate ? 0 : size;
}

/* C0 and C1 controls, line separators, and the marks that reorder a line on screen. */
static bool is_control(apr_uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E)
           || (code >= 0x2066 && code <= 0x2069);
}

void mxh_text_clean(char *out, apr_size_t capacity, mxh_span_t text)
{
    apr_size_t used = 0;

    while (text.size) {
        apr_uint32_t code;
        apr_size_t size = decode_character(text, &code);
        mxh_span_t shown = {text.data, size};

        if (!size || is_control(code)) {
            shown = mxh_span(size && code >= '\t' && code <= '\r' ? " " : "?");
        }
        if (used + shown.size >= capacity) {
            break;
        }
        memcpy(out + used, shown.data, shown.size);
        used += shown.size;
        text = mxh_span_after(text, size ? size : 1);
    }
    out[used] = '\0';
}

bool mxh_text_integer(const char *text, apr_int64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno == 0 && end != text && !mxh_span_trim(mxh_span(end)).size;
}

typedef struct {
    const char *names;
    apr_int64_t factor;
} unit_t;

static apr_size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Takes a separator of thousands, if three digits follow it. A point could be a decimal one. */
static bool take_separator(const char **text)
{
    static const char *const separators[] = {",", " ", "_", "'", "\u00a0", "\u202f", "\u2019"};

    for (apr_size_t i = 0; i < MXH_COUNT(separators); i++) {
        const char *group = apr_cstr_skip_prefix(*text, separators[i]);

        if (group && count_digits(group) == 3) {
            *text = group;
            return true;
        }
    }
    return false;
}

static bool take_digits(const char **text, apr_int64_t *value)
{
    bool fits = apr_isdigit(**text);

    for (; fits && apr_isdigit(**text); ++*text) {
        fits = !__builtin_mul_overflow(*value, 10, value)
               && !__builtin_add_overflow(*value, **text - '0', value);
    }
    return fits;
}

/* A bare number has the first unit. One with a named unit may have one or two decimals, which
 * cannot be thousands, as long as the result is whole. */
static bool read_quantity(const char *text, const unit_t *units, apr_size_t count,
                          apr_int64_t *value)
{
    apr_int64_t divisor = 1;

    text = mxh_span_trim(mxh_span(text)).data;
    text += *text == '+';
    *value = 0;

    bool may_group = *text != '0' && count_digits(text) <= 3, fits = take_digits(&text, value);
    while (fits && may_group && take_separator(&text)) {
        fits = take_digits(&text, value);
    }
    if (fits && (*text == '.' || *text == ',') && count_digits(text + 1) <= 2) {
        divisor = count_digits(++text) == 1 ? 10 : 100;
        fits = take_digits(&text, value);
    }
    mxh_span_t name = mxh_span_trim(mxh_span(text));
    for (apr_size_t i = 0; fits && i < count; i++) {
        if (name.size ? mxh_span_is_among(name, units[i].names) : divisor == 1) {
            fits = !__builtin_mul_overflow(*value, units[i].factor, value) && *value % divisor == 0;
            *value /= divisor;
            return fits;
        }
    }
    return false;
}

bool mxh_text_number(const char *text, apr_int64_t *value)
{
    return mxh_text_integer(text, value) || read_quantity(text, &(unit_t){"", 1}, 1, value);
}

bool mxh_text_size(const char *text, apr_int64_t *bytes)
{
    static const unit_t units[] = {
        {"B", 1}, {"K KB KiB", 1 << 10}, {"M MB MiB", 1 << 20}, {"G GB GiB", 1 << 30}};

    return read_quantity(text, units, MXH_COUNT(units), bytes);
}

bool mxh_text_duration(const char *text, apr_int64_t bare_ms, apr_int64_t *ms)
{
    const unit_t units[] = {{"", bare_ms},
                            {"ms", 1},
                            {"s sec second seconds", 1000},
                            {"m mi min minute minutes", 60000},
                            {"h hour hours", 3600000},
                            {"d day days", 86400000}};

    return read_quantity(text, units, MXH_COUNT(units), ms);
}
