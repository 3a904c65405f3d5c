"""One running front end, as its visitors and the module see it."""

import secrets
from urllib.parse import quote

from harness import Client
from harness.receiver import make_signature
from harness.server import Server, accepts_connections

from .frameworks import NO_TELEMETRY
from .view import read_view

SCOPES = '["resources.read","chunks.read","contexts.read","context.web"]'


class FrontEnd(Server):
    """Has an API key and a subscription of its own. `recipe` is plain or narrow."""

    def __init__(self, workspace, framework, built, recipe, database, api_url):
        super().__init__(workspace, framework.example)
        self.title = f"{framework.name} {recipe}"
        self.port = workspace.reserve_port()
        self.client = Client(self.port, timeout=60)
        self.key = database.add_api_key(scopes=SCOPES, rate_limit_max=100_000)
        self._secret = secrets.token_hex(16)
        self._command = ["env", f"--chdir={built}", "node", *framework.server]
        database.add_subscription(f"http://127.0.0.1:{self.port}/api/revalidate",
                                  secret=self._secret)
        self.env.update(
            NO_TELEMETRY, HOST="127.0.0.1", PORT=str(self.port), MXHEADLESS_URL=api_url,
            MXHEADLESS_API_KEY=self.key, MXHEADLESS_WEBHOOK_SECRET=self._secret,
            MXHEADLESS_REFRESH=recipe)

    def command(self):
        return self._command

    def is_ready(self):
        return accepts_connections(self.port)

    def visit(self, path):
        response = self.client.get(quote(path, safe="/,"), {"Accept": "text/html"})
        return read_view(response.status, response.body.decode())

    def forget(self):
        """Empty its cache without the module's help."""
        body = '{"type":"site.refreshed","data":{"object":"site"}}'
        headers = {"X-MxHeadless-Signature": make_signature(body, self._secret)}
        assert self.client.post("/api/revalidate", body, headers).status == 200, self.error_log()
