"""What a good client feels, through PHP-FPM, while another floods the API."""

import shutil
import subprocess
import time

from harness import MariaDb, PhpFpm, Site, Workspace

from . import peers
from .flood import LIMIT, ON, TARGET
from .measure import HERE, percentile, print_table, wrk_command

# What MODX 3.0.5 was measured to spend before a plugin can refuse.
BOOT_MICROSECONDS = 2700
SAMPLES = 600
FLOOD_SECONDS = 55


def feel(php, limiter, flooded, vary=None):
    with Workspace() as workspace:
        prepended = shutil.copy(HERE / "limiter.php", workspace.root)
        site = Site(workspace, php, record=False)
        config = site.main_server(f"""
SetEnv PHP_ADMIN_VALUE "auto_prepend_file={prepended}"
SetEnv BOOT_MICROSECONDS {BOOT_MICROSECONDS}
SetEnv COUNTERS {workspace.directory("counters")}
{limiter}""")
        server = workspace.enter_context(peers.httpd(workspace, config))
        if flooded:
            flood = workspace.enter_context(subprocess.Popen(
                wrk_command(server.url + TARGET, FLOOD_SECONDS, vary=vary),
                stdout=subprocess.DEVNULL))
            workspace.callback(flood.terminate)
            time.sleep(2)
        waits = []
        for sample in range(SAMPLES):
            # A few addresses, so that the good client stays within its own limit.
            response = server.client.get(TARGET, source=f"127.0.1.{1 + sample % 10}")
            assert response.status == 200 and (not flooded or flood.poll() is None)
            waits.append(1000 * response.seconds)
            time.sleep(0.005)
        return [f"{percentile(waits, share):.1f}" for share in (0.5, 0.99)]


def run():
    with Workspace() as workspace:
        php = workspace.enter_context(PhpFpm(workspace))
        database = workspace.enter_context(MariaDb(workspace)).create_database()
        print_table(["The flood is refused by", "Median ms", "p99 ms"], [
            ["No flood", *feel(php, ON, flooded=False)],
            ["A limiter in PHP", *feel(php, f"SetEnv PHP_LIMIT {LIMIT}", flooded=True)],
            ["mod_mxheadless", *feel(php, ON, flooded=True)],
            ["mod_mxheadless, each request with an invented key",
             *feel(php, ON + database.directive, flooded=True, vary=("keys", 1_000_000))],
        ])
