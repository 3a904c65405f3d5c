"""A private PHP-FPM, and PHP's own password hash."""

import subprocess

from .server import Server, accepts_connections
from .workspace import IS_ROOT, SERVER_USER

PHP_VERSION = "8.2"


def bcrypt(secret, cost):
    code = 'echo password_hash($argv[1], PASSWORD_BCRYPT, ["cost" => (int) $argv[2]]);'
    return subprocess.check_output(
        [f"/usr/bin/php{PHP_VERSION}", "-n", "-r", code, "--", secret, str(cost)], text=True)


class PhpFpm(Server):
    """One pool on a unix socket; `handler` is the value for SetHandler.

    `stock` leaves PHP's settings as a real site has them.
    """

    def __init__(self, workspace, children=8, stock=False):
        super().__init__(workspace, "php-fpm", writable=False)
        self.socket = self.root / "socket"
        self.handler = f"proxy:unix:{self.socket}|fcgi://php-{self.root.name}"
        self.php_log = workspace.directory("php") / "php.log"
        lines = [
            "[global]", f"error_log = {self.log_path}",
            "[site]", f"listen = {self.socket}",
            # Under mpm-itk, httpd connects as each host's own user.
            f"listen.mode = {'0666' if IS_ROOT else '0600'}",
            "pm = static", f"pm.max_children = {children}",
            f"php_admin_value[error_log] = {self.php_log}",
        ]
        lines += ["php_value[date.timezone] = UTC"] if stock else [
            # Tests rewrite a site's configuration between two requests.
            "php_admin_value[opcache.revalidate_freq] = 0",
            # Every body then reaches php://input, whatever its type and size.
            "php_admin_flag[enable_post_data_reading] = off",
        ]
        if IS_ROOT:
            lines += [f"user = {SERVER_USER.pw_uid}", f"group = {SERVER_USER.pw_gid}"]
        (self.root / "php-fpm.conf").write_text("\n".join(lines) + "\n")

    def command(self):
        return [f"/usr/sbin/php-fpm{PHP_VERSION}", "--nodaemonize",
                "--fpm-config", self.root / "php-fpm.conf"]

    def is_ready(self):
        return accepts_connections(self.socket)
