"""Builds this folder's libraries for LD_PRELOAD."""

import os
import subprocess
from pathlib import Path


def preload(workspace, name, before=None):
    """The variable's value, with the library after those of `before`."""
    library = workspace.directory(name, writable=False) / f"{name}.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
                    "-o", library, Path(__file__).with_name(f"{name}.c"), "-ldl"], check=True)
    # A sanitizer's runtime insists on being first.
    return f"{before or os.environ.get('MXH_PRELOAD', '')} {library}".strip()
