"""Runs the named benchmarks, or all of them, and prints their tables as Markdown."""

import argparse
import os
import time

from . import (admit, cache, changes, commands, drain, flood, instructions, latency, memcached,
               neighbour)

BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module
    for module in (flood, instructions, admit, memcached, cache, neighbour, drain, latency, changes,
                   commands)
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--chart", metavar="FILE", help="draw the flood's result as SVG")
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark is named {name}: choose from {', '.join(BENCHMARKS)}")

    print(f"{os.cpu_count()} cores, shared by the servers and the load")
    for name in options.names or BENCHMARKS:
        began = time.monotonic()
        print(f"\n## {name}: {BENCHMARKS[name].__doc__.splitlines()[0]}", flush=True)
        result = BENCHMARKS[name].run()
        if name == "flood" and options.chart:
            flood.draw(result, options.chart)
        print(f"({time.monotonic() - began:.0f} s)", flush=True)


main()
