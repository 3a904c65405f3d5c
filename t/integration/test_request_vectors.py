"""The outputs observed from mxHeadless, replayed through httpd and PHP-FPM."""

import itertools
import json
import re

import pytest

from harness import Client, Sqlite, read_vectors

API_PHP = "/assets/components/mxheadless/api.php"
ENTRANCES = {
    "rewrite": "/api/v1/resources?",
    "path-info": f"{API_PHP}/v1/resources?",
}
PROBLEM_TYPE = "application/problem+json; charset=utf-8"
DIRECTIVES = {
    "mxheadless_max_limit": "MxHeadlessMaxLimit",
    "mxheadless_max_offset": "MxHeadlessMaxOffset",
    "mxheadless_max_fields": "MxHeadlessMaxFields",
    "mxheadless_max_include_relations": "MxHeadlessMaxIncludeRelations",
    "mxheadless_max_include_depth": "MxHeadlessMaxIncludeDepth",
    "mxheadless_allowed_contexts": "MxHeadlessAllowedContexts",
    "mxheadless_max_body_bytes": "MxHeadlessMaxBodyBytes",
    "mxheadless_max_uri_bytes": "MxHeadlessMaxUriBytes",
    "mxheadless_rate_limit_max_requests": "MxHeadlessRateLimitMax",
    "mxheadless_cors_allowed_origins": "MxHeadlessCorsOrigins",
}
BLANKS = " \t\n\r\v\0"


def as_directives(settings):
    return "\n".join(f'{DIRECTIVES[key]} "{value}"'
                     for key, value in settings.items() if key in DIRECTIVES)


def validation_body(case):
    problem = {"type": "https://mxheadless.dev/problems/validation",
               "title": "Unprocessable Entity", "status": 422, "detail": case["detail"],
               "instance": "/api/v1/resources", "errors": case["errors"],
               "code": "validation_failed"}
    return json.dumps(problem, separators=(",", ":")).encode()


def send_query(client, entrance, case):
    headers = {} if case["x_context"] is None else {"X-Context": case["x_context"]}
    return client.get(entrance + case["query"], headers)


def fault_in_answer(answer, unchecked, case, maxima):
    """What is wrong with an answer, given what PHP sees of that query without the module."""
    if case["status"] == 422:
        expected = (422, PROBLEM_TYPE, validation_body(case))
        is_exact = (answer.status, answer.headers["Content-Type"], answer.body) == expected
        return None if is_exact or ("via_rewrite" in case and answer.status == 200) else answer.body
    if answer.status != 200:
        return answer.body
    seen, original = answer.json(), unchecked.json()
    clamped = {name: str(case[name]) for name, most in maxima.items()
               if int(original["get"].get(name, "").strip(BLANKS) or 0) > most == case[name]}
    page = int(original["get"].get("page", "").strip(BLANKS) or 1)
    if "limit" in maxima and (page - 1) * case["limit"] > maxima["offset"] == case["offset"]:
        clamped.update(page="", offset=str(case["offset"]))
    if clamped:
        return None if seen["get"] == {**original["get"], **clamped} else seen["get"]
    return None if seen["query_string"] == original["query_string"] else seen["query_string"]


def replay_query(server, host, entrance, case):
    maxima = {"limit": 100, "offset": 100000}
    for name in maxima:
        maxima[name] = int(case.get("settings", {}).get(f"mxheadless_max_{name}") or maxima[name])
    # A maximum limit below 1 cannot be used, so PHP is left to apply it.
    if maxima["limit"] < 1:
        del maxima["limit"]
    answer = send_query(Client(server.port, host=host), entrance, case)
    unchecked = answer.status == 200 and send_query(Client(server.port, host="off"), entrance, case)
    fault = fault_in_answer(answer, unchecked, case, maxima)
    return [(case["query"][:80], case.get("settings"), fault)] if fault is not None else []


def names_a_context_if_refused_for_one(case):
    return case.get("detail") != "Invalid context" or "context" in case["query"]


@pytest.mark.parametrize("entrance", ENTRANCES.values(), ids=ENTRANCES)
def test_queries_are_refused_clamped_or_passed_as_php_would(httpd, site, entrance):
    server = httpd(site.virtual_host("MxHeadless On\nMxHeadlessRateLimit Off")
                   + site.virtual_host(name="off"))
    cases = [case for case in read_vectors("query.jsonl") if not case.get("out_of_scope")]

    assert len(cases) > 300
    assert [fault for case in cases
            for fault in replay_query(server, "localhost", entrance, case)] == []


def test_a_page_obeys_the_offset_limit(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxOffset 50"))

    def window(query):
        seen = server.client.get(f"/api/v1/resources?{query}").json()["get"]
        return seen.get("page"), seen.get("offset")

    assert [window(query) for query in ("page=11&limit=5", "page=3")] == [("11", None), ("3", None)]
    assert {window(query) for query in (
        "page=900&limit=5", "page=12&limit=5", "page=4", "page=2&limit=500", "page=1&page=900",
        "page=900&offset=", "p%61ge=+900&offset&a=b")} == {("", "50")}


def test_filter_faults_are_left_to_php(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))
    queries = [case["query"] for case in read_vectors("query.jsonl")
               if case.get("out_of_scope") and "context" not in case["query"]]

    answers = [server.client.get(f"/api/v1/resources?{query}") for query in queries]

    assert [answer.status for answer in answers] == [200, 200]


@pytest.mark.parametrize("source", ["directives", "modx"])
def test_queries_follow_the_limits_that_a_site_sets(httpd, site, workspace, source):
    def configuration(settings):
        if source == "directives":
            return as_directives(settings)
        database = workspace.enter_context(Sqlite(workspace))
        for key, value in settings.items():
            database.set_setting(key, value)
        return database.directive

    def can_be_a_directive(settings):
        return (settings.get("mxheadless_max_limit") not in ("", "0", "-1")
                and settings.get("mxheadless_allowed_contexts") != "")

    cases = [case for case in read_vectors("query-settings.jsonl")
             if names_a_context_if_refused_for_one(case)
             and (source == "modx" or can_be_a_directive(case["settings"]))]
    groups = [(settings, list(group))
              for settings, group in itertools.groupby(cases, lambda case: case["settings"])]
    hosts = [site.virtual_host(f"MxHeadless On\n{configuration(settings)}", name=f"site{number}")
             for number, (settings, _) in enumerate(groups)]
    server = httpd("MxHeadlessWebhooks Off\nMxHeadlessRateLimit Off\n"
                   + site.virtual_host(name="off") + "".join(hosts),
                   expect_log="mxheadless_max_limit")

    assert len(cases) > 20
    assert [fault for number, (_, group) in enumerate(groups) for case in group
            for entrance in ENTRANCES.values()
            for fault in replay_query(server, f"site{number}", entrance, case)] == []


def test_every_path_that_php_takes_for_the_api_is_counted(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 1000"))
    cases = [case for case in read_vectors("paths.jsonl") if case["handled_by"] == "api"]

    quotas = {case["target"]: server.client.get(case["target"]).quota for case in cases}

    assert [target for target, quota in quotas.items() if not quota] == []
    assert [quota.remaining for quota in quotas.values()] == [999 - n for n in range(len(cases))]


def test_pages_beside_the_api_are_untouched(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxUriBytes 0"))
    # The module errs towards limiting where only httpd's normalised path is under the prefix.
    either_way = {"/api//v1/resources", "//api/v1/resources", "/%61pi/v1/resources",
                  "/x/../api/v1/resources", "/api/v1/pages/a:80"}
    targets = [case["target"] for case in read_vectors("paths.jsonl")
               if case["handled_by"] == "site"]

    statuses = {target: server.client.get(target).status for target in targets}

    assert statuses == {target: 414 if target in either_way else 200 for target in targets}


def test_a_refusal_names_and_measures_the_path_that_php_would(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimit Off"))
    cases = [case for case in read_vectors("paths.jsonl")
             if case["handled_by"] == "api" and case["path"] != "/"]

    for case in cases:
        site.htaccess(f"MxHeadlessMaxUriBytes {len(case['path']) - 1}")
        refusal = server.client.get(case["target"])
        assert (refusal.status, refusal.json().get("instance")) == (414, case["path"]), case
        site.htaccess(f"MxHeadlessMaxUriBytes {len(case['path'])}")
        assert server.client.get(case["target"]).status != 414, case


def test_queries_are_checked_on_exactly_the_paths_that_reach_the_parser(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimit Off"))
    cases = [case for case in read_vectors("paths.jsonl")
             if case["handled_by"] == "api" and case["status"] != 422]

    for case in cases:
        answer = server.client.get(case["target"], {"X-Context": "unlisted"})
        parses = case.get("route", "").startswith(("resources.", "pages."))
        assert answer.status == (422 if parses else case["status"]), case


def send_problem(client, request, target):
    headers = dict(request["headers"])
    body = b"x" * int(headers.pop("Content-Length")) if "Content-Length" in headers else None
    for _ in range(request.get("repeat", 1)):
        answer = client.request(request["method"], target, headers, body)
    return answer


@pytest.mark.parametrize("entrance", ["", API_PHP], ids=["rewrite", "api.php"])
def test_refusals_have_the_bytes_of_php(httpd, site, entrance):
    left_to_php = ("422_filter_operator", "422_invalid_json")
    cases = {name: case for name, case in read_vectors("problems.json").items()
             if re.match("413|414|422|429|200_headers|200_limit|204", name)
             and name not in left_to_php}
    if entrance:
        # httpd decodes PATH_INFO, so the case of its escapes is lost.
        del cases["422_encoded_instance"]
    server = httpd("".join(
        site.virtual_host(f"MxHeadless On\nMxHeadlessSiteName {name}\n"
                          + as_directives(case["settings"]), name=f"site{number}")
        for number, (name, case) in enumerate(cases.items())))

    assert len(cases) > 25
    for number, (name, case) in enumerate(cases.items()):
        client = Client(server.port, host=f"site{number}")
        answer = send_problem(client, case["request"], entrance + case["request"]["target"])
        assert answer.status == case["status"], name
        if answer.status >= 400:
            assert answer.body.decode() == case["body"], name
            assert answer.headers.get_all("X-Request-ID") == ["req-12345678"], name
            assert answer.headers.get_all("Cache-Control") == ["no-store"], name
        for header, value in case["headers"]:
            if header in ("Content-Type", "X-RateLimit-Limit", "X-RateLimit-Remaining"):
                assert answer.headers.get_all(header) == [value], name


def test_faults_that_only_php_can_see_reach_it(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))
    cases = read_vectors("problems.json")
    names = ["422_filter_operator", "400_invalid_grant", "401_missing", "401_invalid",
             "404_endpoint", "404_wrong_method", "406", "415", "500"]

    for name in names:
        request = cases[name]["request"]
        answer = send_problem(server.client, request, request["target"])
        assert answer.json().get("handled_by") == "api", name
