"""Host names for a server under test, answered by resolver.c."""

from .preload import preload


class Resolver:
    """A server started with `env` knows only the names given to add()."""

    def __init__(self, workspace):
        self._names = workspace.directory("names")
        self.env = {"LD_PRELOAD": preload(workspace, "resolver"), "STUB_RESOLVER": str(self._names)}

    def add(self, name, *answers, delay=0):
        """Look-ups get the answers in turn, then the last again; each is a list of addresses."""
        (self._names / name).write_text(
            "".join(f"{int(delay * 1000)} {' '.join(answer)}\n" for answer in answers))

    def look_ups(self, name):
        tally = self._names / f"{name}.asked"
        return tally.stat().st_size if tally.exists() else 0
