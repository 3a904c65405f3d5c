"""Prints, for each thing that an editor can do, whether each front end comes out right."""

import argparse
import signal
import sys
from pathlib import Path

from harness import Httpd, MariaDb, PhpFpm, Workspace
from harness.product import BUILD
from harness.sender import sending

from .actions import ACTIONS, furnish
from .frameworks import FRAMEWORKS, node_version
from .front_end import FrontEnd
from .manager_editor import ManagerEditor
from .modx_copy import CONFIG, ModxCopy, load_dump
from .relay import Relay
from .sql_editor import SqlEditor
from .stand_in import make_stand_in
from .tables import Tables
from .trial import Trial

RECIPES = ("plain", "narrow")
# Longer than a run, or the repeat of one action's event could put a later action right.
API_CACHE_SECONDS = 7200


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/check-frontends", description=__doc__,
                                     allow_abbrev=False)
    parser.add_argument("--modx", type=Path, metavar="DIR",
                        help="work on a copy of the MODX in this web root, not on the stand-in")
    parser.add_argument("--dump", type=Path, metavar="FILE",
                        help="a dump of that MODX's database (default: DIR.sql)")
    parser.add_argument("--no-api-cache", action="store_true",
                        help="switch the package's cache off, so that no webhook waits")
    parser.add_argument("--frameworks", type=Path, metavar="DIR", default=BUILD / "frontends",
                        help="where to install and build them (default: %(default)s)")
    options = parser.parse_args()
    if options.modx:
        options.dump = options.dump or Path(f"{options.modx.resolve()}.sql")
        for needed in (options.modx / CONFIG, options.dump):
            if not needed.is_file():
                parser.error(f"there is no file {needed}")
    return options


def set_up(workspace, options, builds):
    """Start every server; returns the Trial and httpd."""
    start = workspace.enter_context
    mariadb = start(MariaDb(workspace))
    php = start(PhpFpm(workspace, children=4, stock=True))
    if options.modx:
        database = load_dump(mariadb, options.modx, options.dump)
        site = ModxCopy(workspace, php, database, options.modx)
    else:
        database = mariadb.create_database()
        site = make_stand_in(workspace, php, database)
    database.set_setting("mxheadless_cache_enabled", int(not options.no_api_cache))
    database.set_setting("mxheadless_cache_ttl", API_CACHE_SECONDS)

    relay = start(Relay())
    front_ends = [start(FrontEnd(workspace, framework, built, recipe, database, relay.api_url))
                  for recipe in RECIPES for framework, built in builds]
    httpd = start(Httpd(workspace, site.virtual_host(
        sending(database, "MxHeadlessManagerEvents On", "MxHeadlessCache On"))))
    database.wait_until_watched()
    relay.api = httpd.client
    tables = Tables(database)
    editor = (ManagerEditor(httpd.client, tables, site) if options.modx
              else SqlEditor(httpd.client, tables, database))
    write_key = database.add_api_key(scopes='["resources.read","resources.update","context.web"]')
    return Trial(editor, tables, relay, front_ends, write_key), httpd


def print_row(title, cells):
    width = max(len(action.title) for action in ACTIONS)
    print(f"| {title:{width}} |", *(f"{str(cell):14} |" for cell in cells))


def print_table(trial):
    """Run every action; returns whether all came out right."""
    titles, faults = [front_end.title for front_end in trial.front_ends], []
    print_row("Action", titles)
    print_row("---", ["---"] * len(titles))
    try:
        for action in ACTIONS:
            verdicts = trial.run(action)
            print_row(action.title, verdicts)
            faults += [f"{action.title}, {title}: {verdict.fault}"
                       for title, verdict in zip(titles, verdicts) if verdict.fault]
    finally:
        print("", *faults, sep="\n")
    return not faults


def main():
    options = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    # Unwinding stops the servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    node = node_version()
    builds = [(framework, framework.build(options.frameworks.resolve()))
              for framework in FRAMEWORKS]
    print(*(f"{framework.name} {framework.version(built)}," for framework, built in builds),
          f"Node {node}, {'MODX' if options.modx else 'the stand-in for MODX'}\n")

    with Workspace() as workspace:
        trial, httpd = set_up(workspace, options, builds)
        furnish(trial)
        all_right = print_table(trial)
        httpd.check_log()
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
