<?php
// The front controller: the API where the raw path is under its prefix, else an ordinary page.

require __DIR__ . '/core/stand-in/bootstrap.php';

$path = raw_path();
if (is_at_or_under($path, api_prefix() . '/v1')) {
    // mxHeadless parses the path a second time, and loses one that then reads as host:port.
    serve_api('plugin', parse_url($path, PHP_URL_PATH) ?: '/');
} else {
    if (has_database()) {
        carry_out_schedule();
    }
    respond(200, observe('site'));
}
