"""A visitor to the console over plain HTTP, who fills in the page's own forms."""

import base64
import hashlib
import html.parser
import http.cookies
import urllib.parse

CONSOLE = "/api/console"

PASSWORD_MODULES = ["auth_basic", "authn_core", "authn_file", "authz_user"]
LOGIN = "ops:secret"
AUTHORIZATION = {"Authorization": f"Basic {base64.b64encode(LOGIN.encode()).decode()}"}


def status_with_password(workspace, location):
    """A status page that takes LOGIN. It needs PASSWORD_MODULES."""
    users = workspace.directory("users") / "htpasswd"
    user, password = LOGIN.encode().split(b":")
    users.write_bytes(user + b":{SHA}" + base64.b64encode(hashlib.sha1(password).digest()))
    return f"""
        <Location {location}>
            MxHeadlessStatus On
            AuthType Basic
            AuthName status
            AuthUserFile {users}
            Require valid-user
        </Location>
    """


class Page(html.parser.HTMLParser):
    """A response's text and elements, and its forms with the values that they would send."""

    def __init__(self, response):
        super().__init__()
        self.status, self.headers, self.markup = (
            response.status, response.headers, response.body.decode())
        self.tags, self.links, self.forms = set(), {}, []
        self._texts, self._open = {None: ""}, []
        self.feed(self.markup)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        if tag not in ("input", "meta"):
            self._open.append((tag, given))
        if tag == "form":
            self.forms.append({"action": given["action"], "fields": {}, "verbs": []})
        elif tag == "button":
            self.forms[-1]["verbs"].append(given["value"])
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.forms[-1]["fields"][given["name"]] = given.get("value", "on")

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag, f"</{tag}> closes another element"

    def handle_data(self, data):
        tag, given = self._open[-1] if self._open else ("", {})
        if tag == "a":
            self.links[data] = given["href"]
        if tag != "style":
            for name in {None, *(given.get("id") for _, given in self._open)}:
                self._texts[name] = f"{self._texts.get(name, '')} {data}"

    def text(self, element=None):
        """Of the element with that id, or of the whole page; "" if there is none."""
        return " ".join(self._texts.get(element, "").split())

    def form(self, verb, id=None):
        return next(form for form in self.forms if verb in form["verbs"]
                    and (id is None or form["fields"]["id"] == str(id)))


class Visitor:
    def __init__(self, server, session=None, path=CONSOLE, headers=(), **options):
        self.client, self.path, self.options = server.client, path, options
        self.headers = dict(headers)
        self.cookies = {"PHPSESSID": session} if session else {}

    def request(self, method, link="", body=None):
        target = urllib.parse.urljoin(self.path, link).partition("#")[0]
        headers = {"Content-Type": "application/x-www-form-urlencoded"} if body else {}
        if self.cookies:
            headers["Cookie"] = "; ".join(map("=".join, self.cookies.items()))
        response = self.client.request(method, target, headers | self.headers, body, **self.options)
        for line in response.headers.get_all("Set-Cookie", []):
            [(name, cookie)] = http.cookies.SimpleCookie(line).items()
            self.cookies[name] = cookie.value
            if cookie["max-age"] == "0":
                del self.cookies[name]
        return Page(response)

    def open(self, link=""):
        return self.request("GET", link)

    def send(self, form, verb, **typed):
        """Returns the page after the redirect, if there is one."""
        body = urllib.parse.urlencode({**form["fields"], "do": verb, **typed})
        page = self.request("POST", form["action"], body)
        return self.open(page.headers["Location"]) if page.status == 303 else page

    def do(self, verb, id=None, link="", **typed):
        return self.send(self.open(link).form(verb, id), verb, **typed)
