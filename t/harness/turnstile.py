"""Holds a site's requests inside PHP for as long as a test wants."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor


class Turnstile(contextlib.AbstractContextManager):
    """A request with `headers` waits in PHP, with its answer made, until open() or the exit."""

    def __init__(self, site):
        self._file = site.document_root.parent / "turnstile"
        self._file.touch()
        self._threads = ThreadPoolExecutor(256)
        self.headers = {"X-Stand-In": json.dumps({"while_exists": str(self._file)})}

    def __exit__(self, *exception):
        self.open()
        self._threads.shutdown()

    def open(self):
        self._file.unlink(missing_ok=True)

    def get(self, client, target, headers=None, **options):
        """The future of such a request."""
        return self._threads.submit(client.get, target, {**self.headers, **(headers or {})},
                                    **options)
