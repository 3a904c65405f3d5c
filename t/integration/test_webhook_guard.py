"""The address guard, names and certificates. Every address here is loopback."""

import socket

import pytest

from harness import CertificateAuthority, wait_until
from harness.sender import sending
from stubs.resolver import Resolver

REFUSED = "Unsafe or missing webhook URL"
FORBIDDEN = "127.0.8.2"


@pytest.fixture
def resolver(workspace):
    return Resolver(workspace)


def guarded(database, *directives):
    """Configuration that allows no private address unless the directives do."""
    return "\n".join(["MxHeadless On", database.directive, *directives])


def queue_to(database, url):
    return database.queue(database.add_subscription(url))


def assert_refused(database, row):
    outcome = database.wait_for_delivery(row, attempts=1)
    assert outcome["status"] == "pending", outcome
    assert outcome["last_error"].startswith(REFUSED), outcome


def test_loopback_is_refused_however_it_is_spelled(httpd, database, receiver, resolver):
    resolver.add("inside.example", ["127.0.0.1"])
    # A tenant controls this setting, so it must open nothing.
    database.set_setting("mxheadless_webhook_allow_private_urls", 1)
    rows = [queue_to(database, f"{scheme}://{host}:{receiver.port}/")
            for scheme in ("http", "HTTPS")
            for host in ("127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1",
                         "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "%31%32%37.0.0.1",
                         "public.example@127.0.0.1", "inside.example")]
    httpd(guarded(database), env=resolver.env)

    for row in rows:
        assert_refused(database, row)
    assert not receiver.connections


def test_local_names_are_refused_without_a_look_up(httpd, database, receiver, resolver):
    names = ["localhost", "LOCALHOST", "localhost.", "app.localhost", "printer.local", "shop.test",
             "Shop.TEST."]
    rows = [queue_to(database, f"http://{name}:{receiver.port}/") for name in names]
    httpd(guarded(database), env=resolver.env)

    for row in rows:
        assert_refused(database, row)
    assert not any(resolver.look_ups(name) for name in names)
    assert not receiver.connections


def test_local_name_is_reachable_only_where_its_address_is_allowed(
        httpd, database, receiver, make_receiver, resolver):
    forbidden = make_receiver(host=FORBIDDEN)
    resolver.add("allowed.test", ["127.0.0.1"])
    resolver.add("forbidden.test", [FORBIDDEN])
    allowed = [queue_to(database, f"http://{name}:{receiver.port}/")
               for name in ("localhost", "allowed.test")]
    refused = [queue_to(database, url)
               for url in (f"http://forbidden.test:{forbidden.port}/", forbidden.url)]
    httpd(guarded(database, "MxHeadlessWebhookAllowNetworks 127.0.0.0/30"), env=resolver.env)

    for row in allowed:
        database.wait_for_delivery(row, status="delivered")
    for row in refused:
        assert_refused(database, row)
    assert not forbidden.connections


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6_loopback(), reason="needs ::1")
def test_refused_row_is_sent_once_its_network_is_allowed(httpd, database, make_receiver):
    receiver = make_receiver(host="::1")
    row = queue_to(database, receiver.url)
    server = httpd(guarded(database, "MxHeadlessWebhookAllowNetworks 127.0.0.0/8"))
    assert_refused(database, row)
    assert not receiver.connections

    server.reload(guarded(database, "MxHeadlessWebhookAllowNetworks ::1"))
    database.make_due(row)

    database.wait_for_delivery(row, status="delivered", attempts=2)


@pytest.mark.parametrize("answers", [
    [["127.0.0.1"], [FORBIDDEN]],
    [[FORBIDDEN, "127.0.0.1"]],
], ids=["second-look-up-differs", "forbidden-address-first"])
def test_only_the_vetted_address_is_used_and_the_name_is_kept(
        httpd, database, make_receiver, authority, resolver, answers):
    certificate = authority.issue("front.example")
    vetted = make_receiver(certificate=certificate)
    forbidden = make_receiver(certificate=certificate, host=FORBIDDEN, port=vetted.port)
    resolver.add("front.example", *answers)
    row = queue_to(database, f"https://front.example:{vetted.port}/hook")
    httpd(guarded(database, "MxHeadlessWebhookAllowNetworks 127.0.0.1",
                  f"MxHeadlessWebhookCAFile {authority.path}"), env=resolver.env)

    assert database.wait_for_delivery(row, attempts=1)["status"] == "delivered"
    assert vetted.requests[0].headers["Host"] == f"front.example:{vetted.port}"
    assert vetted.server_names == ["front.example"]
    assert not forbidden.connections


def test_host_name_in_another_script_is_sent_as_punycode(httpd, database, receiver, resolver):
    resolver.add("xn--e1afmkfd.example", ["127.0.0.1"])
    row = queue_to(database, f"http://пример.example:{receiver.port}/")
    httpd(sending(database), env={**resolver.env, "LC_ALL": "C"})

    assert database.wait_for_delivery(row, attempts=1)["last_error"] is None
    assert receiver.requests[0].headers["Host"] == f"xn--e1afmkfd.example:{receiver.port}"


def test_empty_dns_answer_is_a_failure_that_is_retried(httpd, database, receiver, resolver):
    resolver.add("front.example", [], ["127.0.0.1"])
    row = queue_to(database, f"http://front.example:{receiver.port}/")
    httpd(sending(database), env=resolver.env)

    outcome = database.wait_for_delivery(row, attempts=1)
    assert outcome["status"] == "pending"
    assert "front.example" in outcome["last_error"]
    assert not receiver.connections

    database.make_due(row)
    database.wait_for_delivery(row, status="delivered", attempts=2)


def test_slow_dns_costs_one_attempt_and_delays_nobody(httpd, database, receiver, resolver):
    resolver.add("slow.example", ["127.0.0.1"], delay=60)
    slow = queue_to(database, f"http://slow.example:{receiver.port}/")
    httpd(sending(database, "MxHeadlessWebhookTimeout 1s"), env=resolver.env)

    assert "timed out" in database.wait_for_delivery(slow, attempts=1)["last_error"]
    healthy = queue_to(database, receiver.url)
    database.wait_for_delivery(healthy, status="delivered")
    assert receiver.delivery_ids() == [healthy]


def test_httpd_stops_within_2_seconds_during_a_look_up(httpd, mpm, database, receiver, resolver):
    resolver.add("slow.example", ["127.0.0.1"], delay=60)
    row = queue_to(database, f"http://slow.example:{receiver.port}/")
    server = httpd(sending(database), env=resolver.env)
    wait_until(lambda: resolver.look_ups("slow.example"), what="the look-up")

    assert server.stop() < 2
    assert database.delivery(row)["attempts"] == 0


def test_proxy_variables_change_nothing(httpd, database, make_receiver, authority):
    proxy, plain = make_receiver(), make_receiver()
    secure = make_receiver(certificate=authority.issue())
    rows = [queue_to(database, receiver.url) for receiver in (plain, secure)]
    variables = {"no_proxy": "", **dict.fromkeys(
        ["http_proxy", "https_proxy", "all_proxy"], f"http://127.0.0.1:{proxy.port}")}
    httpd(sending(database, f"MxHeadlessWebhookCAFile {authority.path}"),
          env={**variables, **{name.upper(): value for name, value in variables.items()}})

    for row in rows:
        assert database.wait_for_delivery(row, attempts=1)["status"] == "delivered"
    assert not proxy.connections
    assert len(plain.requests) == len(secure.requests) == 1


@pytest.mark.parametrize("directives, accepted", [
    (["MxHeadlessWebhookAllowNetworks 127.0.0.0/8"], {"trusted"}),
    (["MxHeadlessWebhookAllowPrivate On"], {"trusted", "other name", "other authority"}),
], ids=["networks", "private"])
def test_certificates_are_checked_unless_private_receivers_are_allowed(
        httpd, workspace, database, make_receiver, authority, directives, accepted):
    certificates = {"trusted": authority.issue(), "other name": authority.issue("other.example"),
                    "other authority": CertificateAuthority(workspace).issue()}
    receivers = {kind: make_receiver(certificate=own) for kind, own in certificates.items()}
    rows = {kind: queue_to(database, receiver.url) for kind, receiver in receivers.items()}
    httpd(guarded(database, f"MxHeadlessWebhookCAFile {authority.path}", *directives))

    for kind, row in rows.items():
        outcome = database.wait_for_delivery(row, attempts=1)
        assert len(receivers[kind].requests) == (kind in accepted), kind
        if kind in accepted:
            assert outcome["status"] == "delivered"
        else:
            assert outcome["status"] == "pending"
            assert "certificate" in outcome["last_error"]


def test_unknown_authority_is_not_trusted_by_default(httpd, database, make_receiver, authority):
    receiver = make_receiver(certificate=authority.issue())
    row = queue_to(database, receiver.url)
    httpd(guarded(database, "MxHeadlessWebhookAllowNetworks 127.0.0.1"))

    assert "certificate" in database.wait_for_delivery(row, attempts=1)["last_error"]
    assert not receiver.requests


def test_https_connections_are_kept_where_private_receivers_are_allowed(
        httpd, database, make_receiver, authority):
    receiver = make_receiver(certificate=authority.issue())
    database.queue(database.add_subscription(receiver.url), 20)
    httpd(guarded(database, "MxHeadlessWebhookAllowPrivate On", "MxHeadlessWebhookConcurrency 1"))

    receiver.wait_for(20)
    assert len(receiver.connections) == 1


@pytest.mark.parametrize("secure, first, second, error", [
    (False, "MxHeadlessWebhookAllowPrivate On", "", REFUSED),
    (False, "MxHeadlessWebhookAllowNetworks 127.0.0.1",
     f"MxHeadlessWebhookAllowNetworks {FORBIDDEN}", REFUSED),
    (True, "MxHeadlessWebhookAllowPrivate On",
     "MxHeadlessWebhookAllowNetworks 127.0.0.1", "certificate"),
    (True, "MxHeadlessWebhookAllowNetworks 127.0.0.1\nMxHeadlessWebhookCAFile {authority}",
     "MxHeadlessWebhookAllowNetworks 127.0.0.1", "certificate"),
], ids=["private", "other-network", "unchecked-certificate", "other-authority"])
def test_site_cannot_use_a_connection_that_another_keeps(
        httpd, make_site, make_database, make_receiver, authority, secure, first, second, error):
    receiver = make_receiver(certificate=authority.issue() if secure else None)
    trusted, other = make_database(), make_database()
    row = queue_to(trusted, receiver.url)
    httpd(make_site().virtual_host(guarded(trusted, first.format(authority=authority.path)))
          + make_site().virtual_host(guarded(other, second), name="other"))
    trusted.wait_for_delivery(row, status="delivered")

    outcome = other.wait_for_delivery(queue_to(other, receiver.url), attempts=1)

    assert error in outcome["last_error"]
    assert len(receiver.requests) == 1
