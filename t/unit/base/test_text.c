#include "../unit.h"

static const char *clean(const char *text, apr_size_t capacity)
{
    char *out = apr_palloc(pool, capacity);

    mxh_text_clean(out, capacity, mxh_span(text));
    return out;
}

TEST(cleaning_keeps_text_and_replaces_the_rest)
{
    assert_string_equal(clean("о-нас 🎉", 64), "о-нас 🎉");
    assert_string_equal(clean("a\r\nb\tc\x1b[0m\x7f", 64), "a  b c?[0m?");
    assert_string_equal(clean("\xc2\x9b \xe2\x80\xa8", 64), "? ?");
    /* A stray byte, an overlong slash, a surrogate, a code above U+10FFFF, and half a letter. */
    assert_string_equal(clean("\xff \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xd0", 64),
                        "? ?? ??? ???? ?");
}

TEST(cleaning_never_cuts_a_character)
{
    assert_string_equal(clean("яя", 4), "я");
    assert_string_equal(clean("яя", 5), "яя");
    assert_string_equal(clean("я", 1), "");
}

TEST(durations_take_suffixes)
{
    const struct {
        const char *text;
        apr_int64_t ms;
    } good[] = {{"5", 5000},       {"50ms", 50},     {" 2 S ", 2000},
                {"3mi", 180000},   {"3min", 180000}, {"1h", 3600000},
                {"2d", 172800000}, {"5m", 300000},   {"1.5s", 1500}};
    const char *const bad[] = {"", "s", "-1", "1.5", "0.5ms", "5 s x", "9223372036854775807h"};
    apr_int64_t ms;

    for (apr_size_t i = 0; i < MXH_COUNT(good); i++) {
        assert_true(mxh_text_duration(good[i].text, 1000, &ms));
        assert_int_equal(ms, good[i].ms);
    }
    for (apr_size_t i = 0; i < MXH_COUNT(bad); i++) {
        assert_false(mxh_text_duration(bad[i], 1000, &ms));
    }
}

RUN_TESTS(cmocka_unit_test(cleaning_keeps_text_and_replaces_the_rest),
          cmocka_unit_test(cleaning_never_cuts_a_character),
          cmocka_unit_test(durations_take_suffixes))
