"""A clock for a server under test, kept by clock.c."""

import os

from .preload import preload


class Clock:
    """A server started with `env` has its clocks ahead by what has been added."""

    def __init__(self, workspace, env=None):
        env = env or {}
        self._file = workspace.directory("lead") / "seconds"
        self._file.touch()
        self.env = {**env, "LD_PRELOAD": preload(workspace, "clock", env.get("LD_PRELOAD")),
                    "STUB_CLOCK": str(self._file)}

    def add(self, seconds):
        os.truncate(self._file, self._file.stat().st_size + seconds)
