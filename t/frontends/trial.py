"""Carries out one action, and judges each front end by what its visitors then get."""

import dataclasses
import time

from harness import in_parallel, wait_until

from .expected import expected_views
from .view import NOT_FOUND, difference

QUIET_SECONDS = 30
WARMING_PASSES = 6


@dataclasses.dataclass
class Verdict:
    seconds: float = 0
    fault: str = None

    def __str__(self):
        return "WRONG" if self.fault else f"right {self.seconds:4.1f} s"


class Trial:
    """`pages` holds the ids of the resources that the actions work on, by name."""

    def __init__(self, editor, tables, relay, front_ends, write_key):
        self.editor, self.tables, self.relay, self.front_ends = editor, tables, relay, front_ends
        self.write_key = write_key
        self.pages = {}
        self._paths = set()

    def run(self, action):
        """A Verdict for each front end."""
        if action.prepare:
            action.prepare(self)
        before = expected_views(self.tables)
        # A new page must also replace the 404 that was kept for its path.
        self._paths = {*before, *action.new_paths}
        self._fill_caches(before)

        action.perform(self)

        after = expected_views(self.tables)
        assert after != before, f"{action.title}: nothing changed"
        assert self._paths >= set(after), f"{action.title}: unforeseen {set(after) - self._paths}"
        return self._converge(action.patience)

    def each_front_end(self, job):
        return in_parallel(len(self.front_ends), lambda index: job(self.front_ends[index]))

    def visit_all(self):
        self.each_front_end(lambda front_end: list(map(front_end.visit, self._paths)))

    def announce(self, change, patience):
        """Make a change and wait for its webhooks, with no visit meanwhile."""
        newest = self._newest_delivery()
        change()
        deadline = time.monotonic() + patience
        while self._newest_delivery() == newest and time.monotonic() < deadline:
            time.sleep(0.1)
        self.wait_for_deliveries()

    def wait_for_deliveries(self):
        """Rows that wait for the package's cache to run out do not count."""
        wait_until(lambda: not self.tables.value(
            "SELECT COUNT(*) FROM {mxheadless_webhook_deliveries} WHERE status = 'pending'"
            " AND COALESCE(next_attempt_on, 0) < UNIX_TIMESTAMP() + 600"),
            QUIET_SECONDS, "the outbox to empty", interval=0.1)

    def _newest_delivery(self):
        return self.tables.value("SELECT MAX(id) FROM {mxheadless_webhook_deliveries}")

    def _fill_caches(self, views):
        """A front end that kept nothing would be right after every action, and prove nothing."""
        def fill(front_end):
            for _ in range(WARMING_PASSES):
                self.wait_for_deliveries()
                reads = self.relay.reads[front_end.key]
                fault = next(filter(None, (self._look(front_end, path, views)[1]
                                           for path in self._paths)), None)
                if fault:
                    # Undo what the last action left wrong, a date not carried out too.
                    self.relay.api.get("/")
                    front_end.forget()
                elif self.relay.reads[front_end.key] == reads:
                    return
            raise AssertionError(f"{front_end.title} cannot start right and from its cache: "
                                 f"{fault}\n{front_end.error_log()[-2000:]}")

        self.each_front_end(fill)

    def _converge(self, patience):
        began, views = time.monotonic(), expected_views(self.tables)

        def follow(front_end):
            waited = 0
            for path in sorted(self._paths):
                while True:
                    status, fault = self._look(front_end, path, views)
                    if not fault:
                        break
                    # No visitor may meet an error, even one that passes.
                    if status >= 500 or time.monotonic() > began + patience:
                        return Verdict(fault=fault)
                    time.sleep(0.2)
                    waited = time.monotonic() - began
            return Verdict(waited)

        return self.each_front_end(follow)

    @staticmethod
    def _look(front_end, path, views):
        seen = front_end.visit(path)
        fault = difference(seen, views.get(path, NOT_FOUND))
        return seen["status"], fault and f"{path}: {fault}"
