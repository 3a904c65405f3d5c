<?php
// Runs before the stand-in. It spends BOOT_MICROSECONDS of CPU time, as MODX's start does, and with
// PHP_LIMIT it then counts as the PHP package does: in a file for each client, without a lock.

function cpu_microseconds(): int
{
    $usage = getrusage();
    return ($usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']) * 1000000
        + $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec'];
}

$booted = cpu_microseconds() + (int) $_SERVER['BOOT_MICROSECONDS'];
while (cpu_microseconds() < $booted) {
    md5(str_repeat('x', 4096));
}

if (isset($_SERVER['PHP_LIMIT'])) {
    $counter = $_SERVER['COUNTERS'] . '/' . sha1($_SERVER['REMOTE_ADDR']);
    $count = is_file($counter) ? (int) file_get_contents($counter) : 0;
    if ($count >= (int) $_SERVER['PHP_LIMIT']) {
        http_response_code(429);
        exit;
    }
    file_put_contents($counter, (string) ($count + 1));
}
