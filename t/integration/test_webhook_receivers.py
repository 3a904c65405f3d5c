"""The Next.js and Nuxt receivers of docs/webhooks.md, run under Node."""

import base64
import json
import os
import re
import shutil
import subprocess
import time

import pytest

from harness.product import CHECKOUT
from harness.receiver import make_signature
from harness.sender import sending

SECRET = "ключ-secret"
NEXT_CACHE = """
export const revalidated = new Set();
export const revalidateTag = (tag) => revalidated.add(tag);
"""


@pytest.fixture
def project(workspace):
    """The page's files, each at the path that its first line names."""
    page = (CHECKOUT / "docs" / "webhooks.md").read_text()
    files = {
        **dict(re.findall(r"^```js\n// (\S+\.js)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)),
        "package.json": '{"type": "module"}',
        "node_modules/next/package.json": '{"type": "module", "exports": {"./cache": "./c.js"}}',
        "node_modules/next/c.js": NEXT_CACHE,
    }
    root = workspace.directory("front-end")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(CHECKOUT / "t" / "stubs" / "frameworks.mjs", root)
    return root


def receive(project, framework, secret, tags, requests):
    """Each request's status and dropped tags; a request is a signature, or None, and a body."""
    job = {"tags": tags, "requests": [
        {"headers": {} if signature is None else {"X-MxHeadless-Signature": signature},
         "body": base64.b64encode(body).decode()} for signature, body in requests]}
    node = subprocess.run(
        ["node", "frameworks.mjs", framework], cwd=project, input=json.dumps(job), text=True,
        env={**os.environ, "MXHEADLESS_WEBHOOK_SECRET": secret}, capture_output=True, timeout=60)
    assert node.returncode == 0, node.stderr
    return json.loads(node.stdout)


@pytest.mark.parametrize("framework", ["next", "nuxt"])
def test_receiver_takes_a_real_delivery_and_no_forged_one(
        httpd, site, sqlite, receiver, project, framework):
    sqlite.add_subscription(receiver.url, secret=SECRET)
    sqlite.add_resource("о-нас/команда", id=12, parent=2)
    server = httpd(site.virtual_host(sending(sqlite)))
    server.client.request("PATCH", "/api/v1/resources/12", body="{}")
    [real] = receiver.wait_for()
    signature, body = real.headers["X-MxHeadless-Signature"], real.body
    tags = real.json()["meta"]["revalidate"]
    now = int(time.time())
    forged = [
        (signature, body.replace(b'"12"', b'"13"')), (signature, body + b" "), (signature, b""),
        (None, body), ("", body), (signature[:-2], body), (f"t={now},v1=", body),
        (re.sub(r"t=\d+", f"t={now + 9}", signature), body),
        (make_signature(body, "other"), body), (make_signature(body, ""), body),
        (make_signature(body, SECRET, now - 330), body),
        (make_signature(body, SECRET, now + 330), body)]

    accepted, *refused = receive(project, framework, SECRET, [*tags, "mxheadless:resources:120"],
                                 [(signature, body), *forged])

    assert "mxheadless:uri:о-нас/команда" in tags
    assert accepted == {"status": 200, "dropped": tags}
    assert refused == [{"status": 401, "dropped": []}] * len(forged)


@pytest.mark.parametrize("framework", ["next", "nuxt"])
def test_receiver_whose_secret_is_unset_takes_nothing(project, framework):
    body = b'{"meta":{"revalidate":["a"]}}'

    assert receive(project, framework, "", ["a"], [(make_signature(body, ""), body)]) == [
        {"status": 401, "dropped": []}]
