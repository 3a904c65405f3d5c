"""The query splitter beside PHP's own parse_str, on seeded random queries."""

import random
import subprocess

from harness.php import PHP_VERSION
from harness.product import BUILD

NAMES = ["limit", "offset", "page", "fields", "include", "context", "route", "path"]
NOISE = ["[", "]", "[]", "[a]", "[ ]", "%5B", "%5d", "+", "%20", ".", "_", "%00", "=", "%3D", "%26",
         "%", "%4", "%zz", "%FF", ";", "x", "1", ",", "?", "я", "[]" * 31, "[]" * 64]

PHP = """
while (($line = fgets(STDIN)) !== false) {
    @parse_str(rtrim($line, "\\n"), $query);
    foreach (array_slice($argv, 1) as $name) {
        $value = $query[$name] ?? null;
        echo $value === null ? '-' : (is_array($value) ? 'array' : '=' . bin2hex($value)), ' ';
    }
    echo "\\n";
}"""


def noise(rng, chance):
    return "".join(rng.choices(NOISE, k=rng.randint(1, 3))) if rng.random() < chance else ""


def random_pair(rng):
    name = "".join(f"%{ord(letter):02x}" if rng.random() < 0.05 else letter + noise(rng, 0.02)
                   for letter in rng.choice(NAMES)[:rng.choice([3, 9, 9, 9, 9, 9])])
    return noise(rng, 0.15) + name + noise(rng, 0.4) + rng.choice(["=", "=7", ""]) + noise(rng, 0.5)


def random_query(rng):
    padding = ["a"] * rng.randint(994, 1001) if rng.random() < 0.01 else []
    pairs = [random_pair(rng) if rng.random() < 0.9 else "" for _ in range(rng.randint(0, 6))]
    return "&".join(padding + pairs)


def test_splits_as_php_does():
    rng = random.Random(1)
    queries = [random_query(rng) for _ in range(40_000)]

    def split_by(*command):
        return subprocess.run(command, input="".join(f"{query}\n" for query in queries),
                              capture_output=True, encoding="utf-8", check=True).stdout.splitlines()

    ours = split_by(BUILD / "t/unit/split_query")
    theirs = split_by(f"/usr/bin/php{PHP_VERSION}", "-n", "-r", PHP, "--", *NAMES)

    assert len(theirs) == len(queries) and len(set(theirs)) > 5000
    assert [row for row in zip(queries, ours, theirs, strict=True) if row[1] != row[2]][:5] == []
