<?php
// Loads the site's configuration, which the harness writes, and the rest of the stand-in.

require dirname(__DIR__, 2) . '/config.core.php';
require MODX_CORE_PATH . 'config/' . MODX_CONFIG_KEY . '.inc.php';

require __DIR__ . '/http.php';
require __DIR__ . '/api.php';
require __DIR__ . '/storage.php';
require __DIR__ . '/outbox.php';

set_exception_handler(fn (Throwable $error) => respond(500, ['error' => $error->getMessage()]));
