"""The stand-in site, taught to serve its content as the API does."""

import shutil
from pathlib import Path

from harness import Site

ADDITIONS = Path(__file__).parent / "site"


def make_stand_in(workspace, php, database):
    for statement in (ADDITIONS / "content.sql").read_text().split(";")[:-1]:
        database.query(statement)
    site = Site(workspace, php, database, record=False)
    shutil.copyfile(ADDITIONS / "index.php", site.root / "index.php")
    return site
