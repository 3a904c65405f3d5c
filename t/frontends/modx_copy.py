"""A private copy of an installed MODX. The original's files and database are never touched."""

import re
import shutil
import subprocess
import sys

from harness import Site
from harness.mariadb import ADMINISTRATOR
from harness.site import php_literal
from harness.workspace import hand_to_server_user

CONFIG = "core/config/config.inc.php"


def literal(config, variable):
    found = re.search(rf"^\s*\${variable}\s*= '(.*)';", config, re.MULTILINE)
    if not found:
        sys.exit(f"{CONFIG} must set ${variable} as MODX's installer does")
    return found


def load_dump(mariadb, original, dump):
    """A database with the dump's tables, and none of its subscribers."""
    database = mariadb.create_database(literal((original / CONFIG).read_text(), "table_prefix")[1])
    mariadb.query(f"CREATE OR REPLACE DATABASE {database.name} CHARACTER SET utf8mb4")
    with dump.open("rb") as statements:
        subprocess.run(["mariadb", "--no-defaults", f"--socket={mariadb.socket}",
                        f"--user={ADMINISTRATOR}", database.name], stdin=statements, check=True)
    database.query("DELETE FROM {subscriptions}")
    database.query("DELETE FROM {deliveries}")
    return database


class ModxCopy(Site):
    def __init__(self, workspace, php, database, original):
        super().__init__(workspace, php, record=False)
        core_config = (self.root / "config.core.php").read_text()
        shutil.rmtree(self.root)
        shutil.copytree(original, self.root)
        shutil.rmtree(self.root / "core" / "cache", ignore_errors=True)
        (self.root / "core" / "cache").mkdir()
        for file in (self.root / "config.core.php", *self.root.glob("*/config.core.php")):
            file.write_text(core_config)
        self._point_config_at(database)
        hand_to_server_user(self.root)

    def _point_config_at(self, database):
        config = (self.root / CONFIG).read_text()
        config = config.replace(literal(config, "modx_base_path")[1], f"{self.root}/")
        for variable, value in [
                ("database_server", database.host), ("database_user", database.user),
                ("database_password", database.password), ("dbase", database.name),
                ("database_dsn", database.dsn)]:
            config = config.replace(literal(config, variable)[0],
                                    f"${variable} = {php_literal(value)};")
        (self.root / CONFIG).write_text(config)
