"""The stand-in site, taught to serve its content as the API does."""

import shutil
from pathlib import Path

from harness import Site


def make_stand_in(workspace, php, database):
    database.add_part_tables()
    database.query("ALTER TABLE {site_content} ADD (alias varchar(191), template int DEFAULT 0,"
                   " uri_override int DEFAULT 0, hidemenu int DEFAULT 0)")
    site = Site(workspace, php, database, record=False)
    shutil.copyfile(Path(__file__).with_suffix(".php"), site.root / "index.php")
    return site
