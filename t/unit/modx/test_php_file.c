#include "../unit.h"

#include <apr_tables.h>

#include "modx/site_files.h"

#define COMPUTED "(computed)"

static mxh_php_t *read_source(const char *source)
{
    mxh_php_t *php = mxh_php_create(pool);

    mxh_php_read(php, "/home/her/www/config.php", apr_pstrcat(pool, "<?php\n", source, NULL));
    return php;
}

static const char *shown(const mxh_php_value_t *value)
{
    return !value ? "(unset)" : value->text ? value->text : COMPUTED;
}

static void assert_cases(const char *const cases[][2], apr_size_t count)
{
    for (apr_size_t i = 0; i < count; i++) {
        const char *found = shown(mxh_php_variable(read_source(cases[i][0]), "a"));

        if (strcmp(found, cases[i][1]) != 0) {
            fail_msg("%s gives %s", cases[i][0], found);
        }
    }
}

TEST(literals_have_the_value_that_php_gives_them)
{
    const char *const cases[][2] = {
        {"$a = 'it\\'s \\\\ \\n $b';", "it's \\ \\n $b"},
        {"$a = \"\\t\\\"\\$\\x41\\101\\q $ $1 {x}\";", "\t\"$AA\\q $ $1 {x}"},
        {"$a = 'x;?> // y';", "x;?> // y"},
        {"$a = 3306; $A = 1;", "3306"},
        {"$a = TRUE;", "1"},
        {"$b = 'db'; $a = \"host=$b;x={$b}y\" . ('-' . $b);", "host=db;x=dby-db"},
        {"$a = dirname(__FILE__) . '/core/';", "/home/her/www/core/"},
        {"$a = \\dirname(__DIR__, 2) . DIRECTORY_SEPARATOR;", "/home/"},
        {"define('X', 'one'); define('X', 'two'); const Y = 3; $a = X . Y;", "one3"},
        {"$a = 'old';\r\n$a = 'new' ?>\r\n$a = 'text';", "new"},
        {"$a = 'x'; // $a = 'y';\n# $a = 'y';\n/* $a = 'y'; */", "x"},
        {"$a = 'x'; $b = <<<'END'\n';\n$a = 'y';\n  END;\n", "x"},
        {"function f($a) { return $a; } $a = 'x'; $b = f(1);", "x"},
        {"require 'autoload.php'; $a = 'x'; defined('X') or die('no');", "x"},
        {"if (!defined('MODX_A')) { $b = 'x'; define('MODX_A', $b); } $a = MODX_A;", "x"},
        {"defined('MODX_A') || define('MODX_A', 'x'); $a = MODX_A;", "x"},
    };

    assert_cases(cases, MXH_COUNT(cases));
}

TEST(what_only_php_could_tell_is_never_guessed)
{
    const char *const cases[][2] = {
        {"$a = getenv('A');", COMPUTED},
        {"$a = 'x' ?: 'y';", COMPUTED},
        {"$a = \"$unknown\";", COMPUTED},
        {"$b = 'x'; $a = \"$b[0]\";", COMPUTED},
        {"$a = 1.5;", COMPUTED},
        {"$a = 010;", COMPUTED},
        {"$a = \"a\\0b\";", COMPUTED},
        {"$a = 'x'; $a .= 'y';", COMPUTED},
        {"$a = 'x'; $b = $a = 'y';", COMPUTED},
        {"$a = 'x'; $b = [1 => $a = 'y'];", COMPUTED},
        {"$a = 'x'; if ($staging) { $a = 'y'; }", COMPUTED},
        {"if ($live) $a = 'x'; else $a = 'y';", COMPUTED},
        {"if ($staging): $b = 1; $a = 'y'; endif;", COMPUTED},
        {"$a = 'x'; @include __DIR__ . '/local.php';", COMPUTED},
        {"$a = 'x'; $GLOBALS['a'] = 'y';", COMPUTED},
        {"$a = 'x'; $$name = 'y';", COMPUTED},
        {"if ($staging) { require 'other.php'; return 1; } $a = 'x';", COMPUTED},
        {"if ($staging) define('X', 'y'); define('X', 'x'); $a = X;", COMPUTED},
        {"$a = 'never closed", COMPUTED},
    };

    assert_cases(cases, MXH_COUNT(cases));
}

static const char *repeat(const char *text, int count)
{
    apr_array_header_t *parts = apr_array_make(pool, count, sizeof(const char *));

    while (count--) {
        APR_ARRAY_PUSH(parts, const char *) = text;
    }
    return apr_array_pstrcat(pool, parts, 0);
}

TEST(depth_and_growth_are_bounded)
{
    const char *const cases[][2] = {
        {apr_pstrcat(pool, "$a = ", repeat("(", 100000), NULL), COMPUTED},
        {apr_pstrcat(pool, "$a = ", repeat("[", 10000), repeat("]", 10000), ";", NULL), COMPUTED},
        {apr_pstrcat(pool, "$a = 'x';", repeat("$a = $a . $a;", 100), NULL), COMPUTED},
    };

    assert_cases(cases, MXH_COUNT(cases));
}

static const mxh_site_files_t *describe(const char *source)
{
    mxh_site_files_t *files = apr_pcalloc(pool, sizeof(*files));

    mxh_site_files_describe(
        files, read_source(apr_pstrcat(pool, "$database_dsn = 'mysql:';\n", source, NULL)));
    return files;
}

TEST(driver_options_go_by_name_or_number)
{
    const mxh_site_files_t *files =
        describe("$driver_options = array (1009 => '/ca', PDO::ATTR_TIMEOUT => f(1, [2]),\n"
                 "    \\PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false,\n);\n"
                 "$driver_options[PDO::MYSQL_ATTR_SSL_KEY] = __DIR__ . '/key';");

    assert_string_equal(files->texts[MXH_SITE_FAULT], "");
    assert_string_equal(files->texts[MXH_SITE_SSL_CA], "/ca");
    assert_string_equal(files->texts[MXH_SITE_SSL_KEY], "/home/her/www/key");
    assert_string_equal(files->texts[MXH_SITE_SSL_VERIFY], "0");
}

TEST(a_computed_login_is_named_with_its_line)
{
    const char *const cases[][2] = {
        {"\n$database_password = $_ENV['P'];", "config.php computes $database_password at line 4"},
        {"$driver_options = options();", "config.php computes $driver_options at line 3"},
        {"$driver_options = [1009 => getenv('CA')];", "computes PDO::MYSQL_ATTR_SSL_CA"},
        {"$driver_options = [UNKNOWN => '/ca'];", "computes $driver_options"},
    };

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        assert_non_null(strstr(describe(cases[i][0])->texts[MXH_SITE_FAULT], cases[i][1]));
    }
}

TEST(only_the_packages_options_are_kept)
{
    const mxh_site_files_t *files =
        describe("$config_options = ['smtp' => 'secret', 'x' => [1, 'a' => []],"
                 " 'mxheadless_max_limit' => 20];");

    assert_true(files->has_all_options);
    assert_memory_equal(files->options, "mxheadless_max_limit\00020\0", 25);
    assert_false(describe("$config_options = load();")->has_all_options);
}

RUN_TESTS(cmocka_unit_test(literals_have_the_value_that_php_gives_them),
          cmocka_unit_test(what_only_php_could_tell_is_never_guessed),
          cmocka_unit_test(depth_and_growth_are_bounded),
          cmocka_unit_test(driver_options_go_by_name_or_number),
          cmocka_unit_test(a_computed_login_is_named_with_its_line),
          cmocka_unit_test(only_the_packages_options_are_kept))
