"""A tenant whose API is one static file, so that only httpd can fail."""

import os
from pathlib import Path

from .site import php_literal
from .workspace import IS_ROOT, hand_over, hand_to_server_user


def readers(server):
    """The processes that read tenants' files for this httpd."""
    def is_reader(pid):
        try:
            return Path(f"/proc/{pid}/comm").read_text() == "mxh-reader\n"
        except OSError:
            return False

    return [pid for pid in server.child_pids() if is_reader(pid)]


class Tenant:
    """As text, it is its <VirtualHost>. `owner` is a Unix user's number, and needs root.

    With a `home_mode`, its document root lies in a `home` of that mode.
    """

    def __init__(self, workspace, name, htaccess="", directives="", owner=None, home_mode=None):
        self.name, self.host = name, {"Host": name}
        self.home = self.root = workspace.directory(name)
        self._directives, self._owner = directives, owner
        if home_mode:
            self.root = self.home / "public"
            self.home.chmod(home_mode)
            self.hand_over(self.home)
        self.add_folder("", htaccess)

    def hand_over(self, path):
        if self._owner and IS_ROOT:
            hand_over(path, self._owner)
        else:
            hand_to_server_user(path)

    def write(self, path, text, mode=0o644):
        """Replace a file of the tenant's, never showing half of it."""
        draft = path.with_name(path.name + ".new")
        draft.write_text(text)
        draft.chmod(mode)
        self.hand_over(draft)
        os.replace(draft, path)
        return path

    def install_modx(self, database, code="", folder="", core=None, **variables):
        """Write MODX's two files, with `code` last in the one that holds the login; returns it."""
        core = core or self.root / folder / "core"
        (core / "config").mkdir(parents=True, exist_ok=True)
        self.hand_over(core)
        self.write(self.root / folder / "config.core.php",
                   f"<?php\ndefine('MODX_CORE_PATH', {php_literal(f'{core}/')});\n"
                   "define('MODX_CONFIG_KEY', 'config');\n?>")
        variables = {"database_user": database.user, "database_password": database.password,
                     "table_prefix": database.prefix, "database_dsn": database.dsn,
                     "config_options": {}, "driver_options": {}, **variables}
        lines = "".join(f"${name} = {php_literal(value)};\n" for name, value in variables.items())
        return self.write(core / "config" / "config.inc.php", f"<?php\n{lines}{code}\n", 0o600)

    def add_folder(self, name, htaccess):
        """A site in a folder, whose API is at /<name>/api/v1/resources."""
        folder = self.root / name
        (folder / "api" / "v1").mkdir(parents=True)
        (folder / "api" / "v1" / "resources").write_text("{}")
        (folder / ".htaccess").write_text(htaccess + "\n")
        self.hand_over(folder)

    def __str__(self):
        return f"""
            <VirtualHost *:*>
                ServerName {self.name}
                DocumentRoot "{self.root}"
                <Directory "{self.root}">
                    AllowOverride FileInfo
                    Require all granted
                </Directory>
                {self._directives}
            </VirtualHost>
        """
