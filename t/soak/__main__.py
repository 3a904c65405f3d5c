"""Runs the named scenarios, or all of them."""

import argparse
import importlib
import signal
import sys
import time
import traceback
from pathlib import Path


def find_scenarios():
    return {path.stem: importlib.import_module(f"soak.{path.stem}")
            for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}


def title(name, scenario):
    return f"{name}: {scenario.__doc__.splitlines()[0]}" if scenario.__doc__ else name


def passes(name, scenario):
    print(title(name, scenario))
    began = time.monotonic()
    try:
        passed = scenario.run()
    except Exception:
        traceback.print_exc()
        passed = False
    print(f"{name} {'passed' if passed else 'FAILED'} in {time.monotonic() - began:.0f} s\n")
    return passed


def main():
    scenarios = find_scenarios()
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=", ".join(scenarios))
    parser.add_argument("--list", action="store_true", help="describe the scenarios and exit")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in scenarios]:
        parser.error(f"no scenario {unknown[0]}: choose from {', '.join(scenarios)}")
    if options.list:
        print("\n".join(title(*entry) for entry in scenarios.items()))
        return 0

    sys.stdout.reconfigure(line_buffering=True)
    # Unwinding stops the scenario's servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    results = [passes(name, scenarios[name]) for name in options.names or scenarios]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
