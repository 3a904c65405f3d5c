#ifndef MXH_TEXT_H
#define MXH_TEXT_H

#include <stdbool.h>
#include <string.h>

#include <apr.h>

/* Borrowed bytes, with no terminator. */
typedef struct {
    const char *data;
    apr_size_t size;
} mxh_span_t;

static inline mxh_span_t mxh_span(const char *text)
{
    return (mxh_span_t){text, strlen(text)};
}

static inline mxh_span_t mxh_span_after(mxh_span_t span, apr_size_t skipped)
{
    return (mxh_span_t){span.data + skipped, span.size - skipped};
}

static inline bool mxh_span_starts(mxh_span_t span, mxh_span_t start)
{
    return span.size >= start.size && memcmp(span.data, start.data, start.size) == 0;
}

static inline bool mxh_span_equals(mxh_span_t a, mxh_span_t b)
{
    return a.size == b.size && mxh_span_starts(a, b);
}

/* Whether it is `word`, in any case. */
bool mxh_span_spells(mxh_span_t span, const char *word);

/* Whether it is one of a list's words, in any case. */
bool mxh_span_is_among(mxh_span_t span, const char *words);

/* Without any run of `c` at its end. */
static inline mxh_span_t mxh_span_chop(mxh_span_t span, char c)
{
    while (span.size && span.data[span.size - 1] == c) {
        span.size--;
    }
    return span;
}

/* What PHP's trim() removes. */
static inline bool mxh_is_blank(char c)
{
    return (unsigned char)c <= ' '
           && (c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\v' || c == '\0');
}

mxh_span_t mxh_span_trim(mxh_span_t span);

/* Takes the next word of a list that is separated by commas or blanks. */
bool mxh_span_next_word(mxh_span_t *list, mxh_span_t *word);
bool mxh_list_has(mxh_span_t list, mxh_span_t word);

/* Copies as much as fits, as one line of valid UTF-8 with no control characters. */
void mxh_text_clean(char *out, apr_size_t capacity, mxh_span_t text);

/* A whole number, with optional blanks around it. */
bool mxh_text_integer(const char *text, apr_int64_t *value);

/* These three are for what people type, and let digits be grouped: 1,000 or 1 000. */
bool mxh_text_number(const char *text, apr_int64_t *value);

/* Bytes, or a number with K, M or G, which go by 1024, with or without B. */
bool mxh_text_size(const char *text, apr_int64_t *bytes);

/* A time in milliseconds: a number with ms, s, m, h or d, else of `bare_ms` each. */
bool mxh_text_duration(const char *text, apr_int64_t bare_ms, apr_int64_t *ms);

#endif
