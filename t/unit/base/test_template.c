#include "../unit.h"

#include "base/template.h"

static void append(void *baton, mxh_span_t text)
{
    const char **page = baton;

    *page = apr_psprintf(pool, "%s%.*s", *page, (int)text.size, text.data);
}

static const char *fill(const char *markup, const char *json)
{
    const mxh_template_t templates[] = {{"page", markup}, {"part", "({{a}})"}, {0}};
    json_t *data = json_loads(json, 0, NULL);
    const char *page = "";

    assert_non_null(data);
    mxh_template_fill(templates, "page", data, append, (void *)&page);
    json_decref(data);
    return page;
}

TEST(values_are_escaped_and_never_read_as_tags)
{
    assert_string_equal(fill("<p>{{a}} {{n}}{{none}}</p>", "{\"a\":\"<'&\\\">{{n}}\",\"n\":-3}"),
                        "<p>&#60;&#39;&#38;&#34;&#62;{{n}} -3</p>");
}

TEST(sections_repeat_and_see_outwards)
{
    assert_string_equal(fill("{{#l}}{{>part}}{{#m}}{{.}}{{/m}};{{/l}}.",
                             "{\"a\":1,\"l\":[{\"a\":2,\"m\":[7,8]},{}]}"),
                        "(2)78;(1);.");
}

TEST(an_empty_value_shows_only_the_inverse_section)
{
    const char *const markup = "{{#a}}y{{#a}}e{{/a}}s{{/a}}{{^a}}no{{/a}}";
    const char *const empty[] = {"null", "false", "0", "\"\"", "[]"};
    const char *const filled[] = {"true", "1", "\"0\"", "{}", "[0]"};

    for (apr_size_t i = 0; i < MXH_COUNT(empty); i++) {
        assert_string_equal(fill(markup, apr_psprintf(pool, "{\"a\":%s}", empty[i])), "no");
        assert_string_equal(fill(markup, apr_psprintf(pool, "{\"a\":%s}", filled[i])), "yes");
    }
}

RUN_TESTS(cmocka_unit_test(values_are_escaped_and_never_read_as_tags),
          cmocka_unit_test(sections_repeat_and_see_outwards),
          cmocka_unit_test(an_empty_value_shows_only_the_inverse_section))
