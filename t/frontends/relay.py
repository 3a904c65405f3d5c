"""Stands between the front ends and the API, to count their reads and to hold or refuse some."""

import collections
import contextlib
import threading

from harness import Answer, Receiver


class Relay(Receiver):
    """`reads` counts by API key. Of a `path` below, the start is enough."""

    def __init__(self):
        super().__init__(self._pass_on)
        self.api = None
        self.api_url = f"http://127.0.0.1:{self.port}/api/v1"
        self.reads = collections.Counter()
        self._held_path = self._refused_path = None
        self._held, self._refused, self._release = [], set(), None

    @contextlib.contextmanager
    def holding(self, path):
        """Keeps the API's answers back until the block ends; gives the list of them."""
        self._held, self._release, self._held_path = [], threading.Event(), f"/api/v1{path}"
        try:
            yield self._held
        finally:
            self._held_path = None
            self._release.set()

    def refuse_once(self, path):
        """Answer each key's next read with a 429."""
        self._refused, self._refused_path = set(), f"/api/v1{path}"

    def _pass_on(self, request):
        key = request.headers["X-API-Key"]
        self.reads[key] += 1
        if starts_with(request.target, self._refused_path) and key not in self._refused:
            self._refused.add(key)
            return Answer(429, {"Retry-After": 1})
        response = self.api.get(request.target, {"X-API-Key": key})
        headers = {name: response.headers[name] for name in ("Content-Type", "Retry-After")
                   if name in response.headers}
        answer = Answer(response.status, headers, response.body)
        if starts_with(request.target, self._held_path):
            answer.held_until = self._release
            self._held.append(answer)
        return answer


def starts_with(target, path):
    return path is not None and target.startswith(path)
