"""The reference pages against the module: its directives, its settings table and its metrics."""

import re
import subprocess

from harness.product import CHECKOUT

DOCS = CHECKOUT / "docs"
# Directive, MODX key, scope and default of a row of the settings table.
SETTING = re.compile(r'\{"(MxHeadless\w*)", (?:NULL|"(\w+)"), MXH_TYPE_\w+, (\w+),'
                     r'\s+(?:NULL|"(.*?)"),')
SECTIONS = {"TENANT": "For a site", "ADMIN": "For the administrator",
            "MXH_SCOPE_SERVER": "For the whole server"}
RANGE = re.compile(r"\d+m?s? to \d+m?s?")


def read_reference():
    """Each directive's row in directives.md by column, with its section under "Section"."""
    reference = {}
    for line in (DOCS / "directives.md").read_text().splitlines():
        cells = [cell.strip(" `") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if line.startswith("## "):
            section = line[3:]
        elif line.startswith("| Syntax"):
            columns = cells
        elif line.startswith("| `MxHeadless"):
            name = cells[0].split()[0]
            assert name not in reference, f"{name} is listed twice"
            reference[name] = dict(zip(columns, cells, strict=True), Section=section)
    return reference


def directives_of(server):
    """Where each directive is allowed, as `httpd -L` words it."""
    listing = subprocess.run([*server.command(), "-L"], env=server.env, check=True,
                             capture_output=True, text=True).stdout
    return dict(re.findall(r"^(\w+) \(mod_mxheadless\.c\)\n\t.*\n\t(.*)", listing, re.MULTILINE))


def test_the_reference_lists_the_modules_directives(httpd):
    directives, reference = directives_of(httpd(start=False)), read_reference()
    assert set(reference) == set(directives)
    for name, row in reference.items():
        assert (".htaccess" in directives[name]) == (row["Section"] == "For a site"), name
        assert row["Meaning"], name


def test_the_reference_follows_the_settings_table():
    reference = read_reference()
    settings = SETTING.findall((CHECKOUT / "src" / "settings" / "settings.c").read_text())
    assert set(reference) - {setting[0] for setting in settings} == {
        "MxHeadlessCeiling", "MxHeadlessStatus", "MxHeadlessCatcher"}
    for name, modx_key, scope, default in settings:
        row = reference[name]
        assert (row.get("MODX key", ""), row["Section"], row["Default"].split(" ")[0]) == (
            modx_key, SECTIONS[scope], default), name


def test_the_reference_gives_the_ranges_that_the_module_enforces(httpd):
    server = httpd(start=False)
    for name, row in read_reference().items():
        server.configure(f"{name} {'?' * 300}")
        message = server.check_config().stderr
        enforced = RANGE.findall(message) if f"{name} takes" in message else []
        assert RANGE.findall(row["Range"]) == enforced, message


def test_the_page_on_hosting_lists_what_takes_a_ceiling(httpd):
    message = httpd("MxHeadlessCeiling", start=False).check_config().stderr
    section = (DOCS / "shared-hosting.md").read_text().split("## Ceilings")[1].split("\n#")[0]
    table = "".join(line.split("|")[1] for line in section.splitlines() if line.startswith("|"))
    assert set(re.findall(r"MxHeadless\w*", table)) == set(message.partition("one of:")[2].split())


def test_the_page_on_status_lists_the_metrics(httpd):
    server = httpd("<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>")
    served = re.findall(r"# TYPE (\w+) (\w+)", server.client.get("/status?metrics").body.decode())
    listed = re.findall(r"^\| `(mxheadless_\w+)` \| (\w+) \|", (DOCS / "status.md").read_text(),
                        re.MULTILINE)
    assert served and sorted(listed) == sorted(served)
