"""A tenant whose API is one static file, so that only httpd can fail."""

from .workspace import IS_ROOT, hand_over, hand_to_server_user


class Tenant:
    """As text, it is its <VirtualHost>. `owner` is a Unix user's number, and needs root."""

    def __init__(self, workspace, name, htaccess="", directives="", owner=None):
        self.name, self.host = name, {"Host": name}
        self.root = workspace.directory(name)
        self._directives, self._owner = directives, owner
        self.add_folder("", htaccess)

    def add_folder(self, name, htaccess):
        """A site in a folder, whose API is at /<name>/api/v1/resources."""
        folder = self.root / name
        (folder / "api" / "v1").mkdir(parents=True)
        (folder / "api" / "v1" / "resources").write_text("{}")
        (folder / ".htaccess").write_text(htaccess + "\n")
        if self._owner and IS_ROOT:
            hand_over(folder, self._owner)
        else:
            hand_to_server_user(folder)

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
