"""An example front end's own server files, run under Node without their framework."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote, urlencode

from harness import Client
from harness.product import CHECKOUT
from harness.server import Server, accepts_connections

STUBS = Path(__file__).parent


class StubbedFrontEnd(Server):
    """`env` holds the example's settings."""

    def __init__(self, workspace, example, env):
        super().__init__(workspace, example, writable=False)
        self.port = workspace.reserve_port()
        self.url = f"http://127.0.0.1:{self.port}/api/revalidate"
        self.client = Client(self.port)
        self.env.update(env, PORT=str(self.port))
        shutil.copytree(CHECKOUT / "examples" / example, self.root, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("node_modules", ".*"))
        shutil.copy(STUBS / "frameworks.mjs", self.root)
        package = self.root / "node_modules" / "next"
        package.mkdir(parents=True)
        shutil.copy(STUBS / "next.mjs", package)
        (package / "package.json").write_text(json.dumps(
            {"exports": dict.fromkeys(["./cache", "./server"], "./next.mjs")}))

    def command(self):
        return ["node", "frameworks.mjs", self.name]

    def is_ready(self):
        return accepts_connections(self.port)

    def visit(self, path):
        return self.client.get(f"/?{urlencode({'path': quote(path)})}")

    def title(self, path):
        """None where there is no page."""
        response = self.visit(path)
        assert response.status in (200, 404), response.body
        return response.json()["title"] if response.status == 200 else None

    def notify(self, signature, body):
        """Post a webhook, and return the status."""
        headers = {} if signature is None else {"X-MxHeadless-Signature": signature}
        return self.client.post("/api/revalidate", body, headers).status
