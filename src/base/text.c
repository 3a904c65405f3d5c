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

static bool read_number(const char *text, apr_int64_t *value, mxh_span_t *rest)
{
    char *end;

    errno = 0;
    *value = strtoll(text, &end, 10);
    *rest = mxh_span_trim(mxh_span(end));
    return errno == 0 && end != text;
}

bool mxh_text_integer(const char *text, apr_int64_t *value)
{
    mxh_span_t rest;

    return read_number(text, value, &rest) && !rest.size;
}

bool mxh_text_duration(const char *text, apr_int64_t bare_ms, apr_int64_t *ms)
{
    const struct {
        const char *suffix;
        apr_int64_t ms;
    } units[] = {{"", bare_ms},  {"ms", 1},      {"s", 1000},    {"mi", 60000},
                 {"min", 60000}, {"h", 3600000}, {"d", 86400000}};
    apr_int64_t count;
    mxh_span_t suffix;

    if (!read_number(text, &count, &suffix) || count < 0) {
        return false;
    }
    for (apr_size_t i = 0; i < MXH_COUNT(units); i++) {
        if (mxh_span_spells(suffix, units[i].suffix)) {
            return !__builtin_mul_overflow(count, units[i].ms, ms);
        }
    }
    return false;
}
