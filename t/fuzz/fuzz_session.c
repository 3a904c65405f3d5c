/* A session's text, in which ~ stands for NUL; a context; and a visitor's text to keep in one. */
#include "fuzz.h"

#include "modx/session_data.h"

#define LOGIN "a:1:{s:3:\"web\";i:7;}"

/* From a copy with no terminator, so that a read past its end is caught. */
static apr_uint32_t user_of(mxh_span_t text, const char *context)
{
    char *copy = malloc(text.size + !text.size);

    REQUIRE(copy);
    for (apr_size_t i = 0; i < text.size; i++) {
        copy[i] = (char)(text.data[i] == '~' ? '\0' : text.data[i]);
    }
    apr_uint32_t user = mxh_session_data_user((mxh_span_t){copy, text.size}, mxh_span(context));
    free(copy);
    return user;
}

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_span_t text = mxh_span(lines[0]);
    apr_uint32_t user = user_of(text, *lines[1] ? lines[1] : "web");
    apr_uint32_t of_start =
        user_of((mxh_span_t){text.data, text.size * 3 / 4}, *lines[1] ? lines[1] : "web");
    const char *kept = apr_psprintf(pool, "s:%d:\"%s\";", (int)strlen(lines[2]), lines[2]);

    REQUIRE(!of_start || of_start == user);

    /* Whatever a visitor writes neither makes a login nor hides one. */
    REQUIRE(user_of(mxh_span(apr_psprintf(pool, "note|%s", kept)), "web") == 0);
    REQUIRE(user_of(mxh_span(apr_psprintf(pool, "a:1:{s:4:\"note\";%s}", kept)), "web") == 0);
    REQUIRE(
        user_of(mxh_span(apr_psprintf(pool, "note|%smodx.user.contextTokens|" LOGIN, kept)), "web")
        == 7);
}
