"""Installs the frameworks from npm, and builds the examples on them."""

import dataclasses
import hashlib
import json
import os
import shutil
import subprocess
import sys

from harness.product import CHECKOUT

OLDEST_NODE = (20, 19)
NO_TELEMETRY = {"NEXT_TELEMETRY_DISABLED": "1", "NUXT_TELEMETRY_DISABLED": "1"}
# What a developer's own run leaves in an example.
PRODUCTS = ("node_modules", "package-lock.json", ".next", ".nuxt", ".output", ".env*")


@dataclasses.dataclass
class Framework:
    """`server` gives the arguments for Node in the built example."""

    name: str
    example: str
    package: str
    server: tuple

    def build(self, directory):
        """Returns the built example's root. What has not changed is not done again."""
        source, root = CHECKOUT / "examples" / self.example, directory / self.example
        root.mkdir(parents=True, exist_ok=True)
        for entry in root.iterdir():
            if not any(map(entry.match, (*PRODUCTS, "*.done"))):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        files = []
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(*PRODUCTS), dirs_exist_ok=True,
                        copy_function=lambda *pair: files.append(shutil.copy(*pair)))
        self._npm(root, [root / "package.json"],
                  "install", "--ignore-scripts", "--no-audit", "--no-fund")
        self._npm(root, sorted(files), "run", "build")
        return root

    def version(self, root):
        manifest = root / "node_modules" / self.package / "package.json"
        return json.loads(manifest.read_text())["version"]

    def _npm(self, root, inputs, *arguments):
        digest = hashlib.sha256()
        for name in inputs:
            with open(name, "rb") as file:
                digest.update(os.fsencode(name) + file.read())
        stamp = root / f"{arguments[0]}.done"
        if stamp.exists() and stamp.read_text() == digest.hexdigest():
            return
        stamp.unlink(missing_ok=True)
        print(f"{self.name}: npm {' '.join(arguments)}", file=sys.stderr)
        npm = subprocess.run(["nice", "-n", "15", "npm", *arguments], cwd=root, text=True,
                             env={**os.environ, **NO_TELEMETRY}, capture_output=True)
        if npm.returncode:
            sys.exit(f"{npm.stdout}{npm.stderr}\n{self.name}: npm failed in {root}")
        stamp.write_text(digest.hexdigest())


FRAMEWORKS = (
    Framework("Next.js", "nextjs", "next",
              ("node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1")),
    Framework("Nuxt", "nuxt", "nuxt", (".output/server/index.mjs",)),
)


def node_version():
    """Exits if the frameworks would not run on it."""
    version = subprocess.check_output(["node", "--version"], text=True).strip("v\n")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_NODE:
        sys.exit("Next.js and Nuxt need Node %d.%d or later on PATH, and this is " % OLDEST_NODE
                 + version)
    return version
