"""What a visitor sees of a page, from its HTML."""

import html
import re
from urllib.parse import unquote

NOT_FOUND = {"status": 404}


def read_view(status, page):
    if status != 200:
        return {"status": status}

    def inside(element_id):
        found = re.search(rf'<(\w+)[^>]* id="{element_id}"[^>]*>(.*?)</\1>', page, re.DOTALL)
        return re.sub("<!--.*?-->", "", found[2]) if found else "(missing)"

    def links(element_id):
        pairs = re.findall(r'<a [^>]*?href="(.*?)".*?>(.*?)</a>', inside(element_id))
        return [(unquote(html.unescape(href)), html.unescape(title)) for href, title in pairs]

    language = re.search(r'<html[^>]* lang="(.*?)"', page)
    return {
        "status": status, "language": language and language[1],
        "title": html.unescape(inside("title")), "subtitle": html.unescape(inside("subtitle")),
        "content": inside("content"), "footer": inside("footer"),
        "menu": links("menu"), "children": links("children")}


def difference(seen, expected):
    """The first thing that is wrong with a view, in words; None if it is right."""
    for name, value in expected.items():
        if seen.get(name) != value:
            return f"{name} is {seen.get(name)!r}, not {value!r}"
    return None
