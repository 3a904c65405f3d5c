"""The socket in the state directory: its limits, its users, and its changes of hands."""

import os
import select
import signal

import pytest

from harness import wait_until
from harness.control import ANN, BOB, Operator, needs_root
from harness.sender import hosting, sender_pid, senders, sending
from harness.workspace import SERVER_USER

API = "/api/v1/resources"
SITES = {"operation": "sites"}


def only_site(operator, **options):
    site, = operator.ask(SITES, **options)["sites"]
    return site["id"]


def test_bad_questions_are_refused_with_their_cause(httpd, workspace):
    operator = Operator(workspace, httpd())
    for question, cause in [
        (b"", "not a JSON object"), (b"[]", "not a JSON object"),
        (b'{"operation": "\xff"}', "not a JSON object"), (b"[" * 100000, "not a JSON object"),
        (b" " * 140000, "too long"), ({}, "does not know"), ({"operation": 7}, "does not know"),
        ({"operation": "doctor"}, "no such site"),
        ({"operation": "doctor", "site": -5}, "no such site"),
        ({"operation": "top", "limit": 2 ** 40}, "from 1 to 1000"),
        ({"operation": "unblock", "address": []}, "not an IP address"),
    ]:
        assert cause in operator.ask(question)["error"]
    assert operator.ask(SITES) == {"sites": []}


@needs_root
def test_a_sites_id_gives_no_right_to_it(httpd, workspace, make_tenant):
    ann = make_tenant("ann", owner=ANN)
    server = httpd(f"MxHeadless On\n{ann}")
    operator = Operator(workspace, server)
    server.client.get(API, ann.host)
    for operation in ("settings", "doctor"):
        question = {"operation": operation, "site": only_site(operator)}
        assert "settings" in operator.ask(question, ANN)
        for user in (BOB, SERVER_USER.pw_uid):
            assert operator.ask(question, user) == {"error": "httpd has no such site of yours"}


@needs_root
def test_idle_callers_keep_nobody_out(httpd, workspace):
    operator = Operator(workspace, httpd())
    slow = operator.connect(BOB)
    idle = [operator.connect(ANN) for _ in range(100)]
    assert idle[0].recv(1) == b""
    slow.sendall(b'{"operation": "sites"}')
    slow.shutdown(1)
    assert operator.answer(slow) == operator.ask(SITES, ANN) == {"sites": []}
    assert idle[-1].recv(1) == b""


@needs_root
def test_questions_that_wait_for_a_database_keep_only_their_user_out(
        httpd, workspace, make_tenant, mariadb, database):
    ann = make_tenant("ann", database.login_directive, owner=ANN)
    server = httpd(hosting(mariadb) + str(ann), expect_log="slow")
    operator = Operator(workspace, server)
    server.client.get(API, ann.host)
    question = {"operation": "doctor", "site": only_site(operator)}
    mariadb.freeze()
    lines = [operator.put(question, ANN) for _ in range(10)]
    wait_until(lambda: len(select.select(lines, [], [], 0)[0]) == 3, what="three refusals")
    assert operator.ask(SITES, BOB) == {"sites": []}
    mariadb.thaw()
    answers = [operator.answer(line) for line in lines]
    assert sum("busy" in answer.get("error", "") for answer in answers) == 3
    assert sum(answer.get("has_checked_database", 0) for answer in answers) == 7


def test_jobs_use_the_services_own_connection(httpd, workspace, database, mariadb):
    operator = Operator(workspace, httpd(sending(database)))
    question = {"operation": "doctor", "site": only_site(operator)}

    def connections_after_a_job():
        assert operator.ask(question)["has_checked_database"]
        return mariadb.query("SELECT id FROM information_schema.processlist WHERE user = %s",
                             database.user)

    first = connections_after_a_job()
    assert len(first) == 1
    assert all(connections_after_a_job() == first for _ in range(10))


@pytest.mark.parametrize("mpm", ["event", "prefork", "itk"])
def test_no_question_is_lost_when_the_service_changes_hands(httpd, workspace, database, mpm):
    server = httpd(sending(database), expect_log=["exit signal Kill", "process has failed"])
    operator = Operator(workspace, server)
    question = {"operation": "doctor", "site": only_site(operator)}
    for _ in range(2):
        before = sender_pid(server)
        line = operator.put(question)
        server.graceful()
        assert operator.answer(line)["has_checked_database"]
        wait_until(lambda: operator.json("status")["sites"] and senders(server)[-1] != before)
    before = sender_pid(server)
    os.kill(before, signal.SIGKILL)
    wait_until(lambda: senders(server)[-1] != before)
    assert operator.ask(question)["has_checked_database"]


def test_children_that_are_recycled_pass_the_socket_on(httpd, workspace, database):
    server = httpd(sending(database, "MaxConnectionsPerChild 1", "MaxSpareServers 8"),
                   mpm="prefork")
    operator = Operator(workspace, server)

    def has_changed_hands():
        for _ in range(4):
            server.client.get("/wake")
        assert len(operator.json("status")["sites"]) == 1
        return len(senders(server)) > 2

    wait_until(has_changed_hands, 20)


def test_the_socket_follows_the_state_directory(httpd, workspace):
    server = httpd()
    operator, moved = Operator(workspace, server), Operator(workspace, server)
    (operator.state / "control").unlink()
    server.reload()
    assert operator("check").returncode == 0

    moved.state = server.root / "moved"
    server.reload(f"MxHeadlessStateDirectory {moved.state}")
    assert (moved("check").returncode, operator("check").returncode) == (0, 2)

    server.reload(f"MxHeadlessStateDirectory {server.root / ('x' * 100)}")
    server.wait_for_log("File name too long.*cannot make a socket")
