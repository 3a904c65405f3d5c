"""A document root that holds the PHP stand-in for MODX and mxHeadless."""

import json
import os
import shutil

from .product import STAND_IN
from .workspace import hand_to_server_user

MOD_PHP_HANDLER = "application/x-httpd-php"


def owner_of(path):
    return path.stat().st_uid, path.stat().st_gid


def php_literal(value):
    if isinstance(value, dict):
        items = (f"{php_literal(key)} => {php_literal(item)}" for key, item in value.items())
        return f"[{', '.join(items)}]"
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return json.dumps(value)


class Site:
    """Runs on a PhpFpm, or on mod_php where `php` is None.

    MODX lives in `root`, which is `folder` under `document_root`. `options` become its
    $config_options, from which the stand-in takes mxheadless_api_prefix.
    """

    def __init__(self, workspace, php, database=None, *, options=None, folder="", record=True):
        home = workspace.directory("site")
        self.document_root = home / "public"
        self.root = self.document_root / folder
        self._handler = php.handler if php else MOD_PHP_HANDLER
        self._record = home / "requests.jsonl"
        shutil.copytree(STAND_IN / "public", self.root, copy_function=shutil.copyfile)
        for directory in (self.root, *self.root.glob("**/")):
            directory.chmod(0o755)
        (self.root / "core" / "config").mkdir()
        (self.root / "config.core.php").write_text(
            f"<?php\ndefine('MODX_CORE_PATH', {php_literal(f'{self.root}/core/')});\n"
            "define('MODX_CONFIG_KEY', 'config');\n")
        self._record_path = str(self._record) if record else ""
        self._record.touch()
        self.configure(database, options)
        hand_to_server_user(home)

    def configure(self, database=None, options=None):
        """Write MODX's config.inc.php."""
        variables = {"config_options": options or {}, "request_record": self._record_path}
        if database:
            variables.update(
                database_type=database.dsn.partition(":")[0], database_server=database.host,
                database_user=database.user, database_password=database.password,
                dbase=database.name, table_prefix=database.prefix, database_dsn=database.dsn)
        lines = (f"${name} = {php_literal(value)};\n" for name, value in variables.items())
        (self.root / "core" / "config" / "config.inc.php").write_text("<?php\n" + "".join(lines))

    def htaccess(self, directives):
        """Make .htaccess the stock rules and these directives, in place of earlier ones."""
        draft = self.root / ".htaccess.new"
        draft.write_text(f"{(STAND_IN / 'public' / '.htaccess').read_text()}\n{directives}\n")
        os.chown(draft, *owner_of(self.document_root))
        # httpd may be reading it: never show half a file.
        draft.replace(self.root / ".htaccess")

    def directory(self, directives=""):
        """The site's <Directory> section."""
        return f"""
<Directory "{self.document_root}">
    AllowOverride FileInfo
    Require all granted
    DirectoryIndex index.php
    CGIPassAuth On
    <FilesMatch "\\.php$">
        SetHandler "{self._handler}"
    </FilesMatch>
    {directives}
</Directory>
"""

    def main_server(self, directives="", in_directory=""):
        """Configuration that serves the site without a <VirtualHost>."""
        return f'DocumentRoot "{self.document_root}"{self.directory(in_directory)}{directives}\n'

    def virtual_host(self, directives="", in_directory="", *, name="localhost", port="*"):
        return (f"<VirtualHost *:{port}>\nServerName {name}\n"
                f"{self.main_server(directives, in_directory)}</VirtualHost>\n")

    def requests(self):
        """What PHP saw of each request that reached it, oldest first."""
        return [json.loads(line) for line in self._record.read_bytes().split(b"\n")[:-1]]

    def request_count(self):
        return self._record.read_bytes().count(b"\n")
