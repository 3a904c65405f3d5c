<?php
// The stand-in's front controller, with reads that are answered as the package answers them while
// its own cache is off. X-Stand-In may also give "padding" in bytes, and "cut" to end too soon.

require __DIR__ . '/core/stand-in/bootstrap.php';

[$route, $params] = match_route($_SERVER['REQUEST_METHOD'], raw_path());
if (!in_array($route, ['resources.get', 'resources.list', 'pages.get'])) {
    is_at_or_under(raw_path(), api_prefix() . '/v1') ? serve_api('plugin', raw_path()) : respond(200, observe('site'));
}
$wanted = json_decode($_SERVER['HTTP_X_STAND_IN'] ?? '{}', true);
$credentials = array_intersect_key($_SERVER, array_flip(['HTTP_COOKIE', 'HTTP_AUTHORIZATION', 'HTTP_X_API_KEY']));
$rows = run_sql(
    'SELECT id, pagetitle FROM {site_content} WHERE (published OR ?) AND (id = ? OR uri = ? OR ?) ORDER BY id',
    [(int) (bool) array_filter($credentials), $params['id'] ?? 0, $params['uri'] ?? null, (int) !$params]
)->fetchAll();
observe('api');
$body = json_encode([
    'data' => $rows,
    'context' => $_SERVER['HTTP_X_CONTEXT'] ?? 'web',
    'links' => [$_SERVER['HTTPS'] ?? 'off', $_SERVER['HTTP_HOST'], $_SERVER['REQUEST_URI'], $_SERVER['QUERY_STRING']],
    'padding' => substr(str_repeat(md5($_SERVER['REQUEST_URI']), 1 + intdiv($wanted['padding'] ?? 0, 32)), 0, $wanted['padding'] ?? 0),
]);
$etag = '"' . hash('sha256', $body) . '"';
if (!preg_match('~application/json|\*/\*~', $_SERVER['HTTP_ACCEPT'] ?? '*/*')) {
    respond(406, []);
}
if (!$rows) {
    respond(404, []);
}
header("ETag: $etag");
header('Cache-Control: private, no-store');
header('X-Request-ID: ' . bin2hex(random_bytes(16)));
header('X-CSRF-Token: ' . bin2hex(random_bytes(16)));
header('X-Package: 1');
if (isset($_SERVER['HTTP_ORIGIN'])) {
    header("Access-Control-Allow-Origin: {$_SERVER['HTTP_ORIGIN']}");
    header('Vary: Origin');
}
begin_response(($_SERVER['HTTP_IF_NONE_MATCH'] ?? '') === $etag ? 304 : 200);
echo http_response_code() === 304 ? '' : substr($body, 0, isset($wanted['cut']) ? -1 : null);
if (($wanted['cut'] ?? '') === 'crash') {
    flush();
    posix_kill(getmypid(), 9);
}
