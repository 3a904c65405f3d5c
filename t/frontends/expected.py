"""What each page should show, worked out from the database and not from the API."""

import time


def path_of(resource):
    return "/" if resource["uri"] == "index.html" else f"/{resource['uri']}"


def is_published(resource, now):
    """By its dates too, whether or not MODX has come to carry them out."""
    if 0 < resource["unpub_date"] <= now:
        return False
    return bool(resource["published"]) or 0 < resource["pub_date"] <= now


def links(resources):
    return [(path_of(resource), resource["pagetitle"]) for resource in resources]


def expected_views(tables):
    """A view for the path of each page that the public may see."""
    now = time.time()
    public = [resource for resource in tables.query(
        "SELECT * FROM {site_content} WHERE NOT deleted AND context_key = 'web'"
        " AND id NOT IN (SELECT document FROM {document_groups}) ORDER BY menuindex, id")
        if is_published(resource, now)]
    default_subtitles = {row["templateid"]: row["default_text"] for row in tables.query(
        "SELECT templateid, default_text FROM {site_tmplvar_templates}"
        " JOIN {site_tmplvars} AS tv ON tv.id = tmplvarid WHERE name = 'subtitle'")}
    frame = {
        "status": 200,
        "menu": links(page for page in public if not page["parent"] and not page["hidemenu"]),
        "footer": tables.value("SELECT snippet FROM {site_htmlsnippets} WHERE name = 'footer'"),
        "language": tables.value("SELECT value FROM {system_settings} WHERE `key` = 'cultureKey'")}

    def subtitle(page):
        if page["template"] not in default_subtitles:
            return ""
        return tables.subtitle(page["id"]) or default_subtitles[page["template"]]

    return {path_of(page): {
        **frame, "title": page["pagetitle"], "content": page["content"] or "",
        "subtitle": subtitle(page),
        "children": links(child for child in public if child["parent"] == page["id"])}
        for page in public}
