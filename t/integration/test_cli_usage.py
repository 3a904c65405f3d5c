"""The command line itself: help, exit statuses and mistakes."""

import re
import subprocess

import pytest

from harness.product import BUILD, CHECKOUT

SUBCOMMANDS = ("init adopt doctor status top unblock check keys quota subscribe subscriptions "
               "edit rotate enable disable unsubscribe ping emit deliveries delivery replay prune "
               "worker").split()


def test_version(mxheadless):
    result = mxheadless("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"mxheadless \d+\.\d+\.\d+\n", result.stdout)


def test_overview_lists_every_subcommand(mxheadless):
    asked, bare = mxheadless("--help"), mxheadless()
    assert (asked.returncode, bare.returncode) == (0, 2)
    assert asked.stdout == bare.stderr
    assert re.findall(r"^  ([a-z]+) ", asked.stdout, re.M) == SUBCOMMANDS


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_help_and_the_manual_have_every_flag(mxheadless, name):
    result = mxheadless(name, "--help")
    assert result.returncode == 0
    assert result.stdout.startswith(f"Usage: mxheadless {name} ")
    assert result.stdout == mxheadless("help", name.upper()).stdout

    flags = re.findall(r"^  (--[a-z-]+)", result.stdout, re.M)
    assert "--modx" in flags or "--state" in flags
    text = (CHECKOUT / "docs" / "command.md").read_text()
    assert [word for word in (name, *flags) if word not in text] == []


def test_the_manual_page_has_every_word_of_its_source():
    shown = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=2000n",
                            BUILD / "mxheadless.1"], capture_output=True, encoding="utf-8")
    assert (shown.returncode, shown.stderr) == (0, "")
    source = (CHECKOUT / "docs" / "command.md").read_text().partition("\n")[2]
    for markup in (r"^\|.*\n\|-.*", r"\]\(.*?\)", r"^#.*", r"^```.*"):
        source = re.sub(markup, "", source, flags=re.M)
    words = iter(re.findall(r"\w+", shown.stdout))
    assert [word for word in re.findall(r"\w+", source) if word not in words] == []
    for code in re.findall(r"`([^`\n]+)`", re.sub(r"(?<!\n)\n(?!\n)", " ", source)):
        assert code.replace("…", "...") in shown.stdout


@pytest.mark.parametrize("arguments, cause", [
    ("frobnicate", 'no subcommand "frobnicate"'),
    ("worker --fast", "no flag --fast"),
    ("worker -x", "no flag -x"),
    ("worker --json", "worker does not take --json"),
    ("worker --limit", "--limit needs a value"),
    ("worker --limit --follow", "--limit needs a value"),
    ("worker --follow=yes", "--follow takes no value"),
    ("worker --limit=many", "--limit takes a whole number"),
    ("worker --follow --limit=5", "--limit is for a single run"),
    ("worker --timeout=soon", "--timeout takes a time"),
    ("worker --concurrency=0", "from 1 to 256"),
    ("worker --allow-networks=10.0.0.0/33", "which item 1 is not"),
    ("worker --modx=. --db=host=localhost", "not both"),
    ("worker --table-prefix=x_", "go with --db"),
    ("worker --db=dbname=x --db-driver=pgsql", "must be mysql"),
    ("worker --db=dbname=x --table-prefix=a`b", "--table-prefix takes letters"),
    ("unblock office", "not one IP address"),
    ("unblock 192.0.2.0/24", "not one IP address"),
    ("top --limit=0", "from 1 to 1000"),
    ("top --since=2999-01-01", "in the future"),
    ("enable", "an argument is missing"),
    ("enable isr", '"isr" is not an id'),
    ("disable 0", '"0" is not an id'),
    ("deliveries --status=lost", "pending, delivered or failed"),
    ("deliveries --since=2026-02-30", "a date in UTC"),
    ("replay", "needs the ids"),
    ("replay 1 --failed", "not both"),
    ("replay 1 --since=1h", "go with --failed"),
    ("replay 1 --pending", "not both"),
    ("replay --failed --pending", "not both"),
    ("edit 1", "edit needs --name"),
    ("edit 1 --name=", "--name is empty"),
    ("edit 1 --secret=x", "edit does not take --secret"),
    ("rotate 1 --overlap=24", "with its unit"),
    ("rotate 1 --overlap=1M", "with its unit"),
    ("rotate 1 --overlap=-1h", "with its unit"),
    ("rotate 1 --overlap=366d", "up to 365d"),
    ("delivery last", '"last" is not an id'),
    ("prune", "needs an age"),
    ("prune --older-than=30", "with its unit"),
    ("prune --older-than=1m", "with its unit"),
    ("prune --older-than=-1d", "with its unit"),
    ("emit resources.updated", "--id"),
    ("emit resources.* --id=1", "one exact name"),
    ("emit resources.saved --id=1", "created, updated and deleted"),
    ("emit resources.updated --id=1 --uri=\udcff", "valid UTF-8"),
    ("quota ci", "needs --max"),
    ("quota ci --max=0", "no key is unlimited"),
    ("quota ci --max=2147483648", "from 1 to 2147483647"),
    ("quota ci --max=5 --window=31d", "from 1s to 30d"),
    ("adopt --url=", "the site's address"),
    ("adopt --db=dbname=x", "adopt does not take --db"),
    ("doctor --url=ftp://127.0.0.1", "the site's address"),
])
def test_bad_usage_names_its_cause(mxheadless, arguments, cause):
    result = mxheadless(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("arguments", [
    ["subscriptions", "--db", "user=me", "pass=hunter2"],
    ["subscriptions", "--db=user=me,pass=a hunter2"],
    ["subscriptions", "--database=pass=hunter2"],
    ["--db", "user=me", "pass=hunter2", "subscriptions"],
    ["replay", "--db", "user=me", "pass=hunter2"],
])
def test_a_mistake_does_not_echo_the_password(mxheadless, arguments):
    result = mxheadless(*arguments)
    assert result.returncode == 2
    assert "hunter2" not in result.stderr


def test_flags_stand_anywhere_in_either_form(mxheadless, sqlite):
    result = mxheadless("--db", sqlite.parameters, "Subscriptions", "--db-driver", " SQLite3 ")
    assert (result.returncode, result.stdout) == (0, "No subscriptions\n")


def test_database_from_the_environment(mxheadless, make_database):
    database = make_database(prefix="shop_")
    result = mxheadless("subscriptions", "--json", "--table-prefix=shop_",
                        env={"MXHEADLESS_DB": database.parameters})
    assert (result.returncode, result.stdout) == (0, "[]\n")


def test_a_refused_login_is_a_failure(mxheadless, database):
    result = mxheadless("subscriptions", "--db", database.parameters.replace("pass=", "pass=x"))
    assert result.returncode == 1
    assert "Access denied" in result.stderr
    assert database.password not in result.stderr
