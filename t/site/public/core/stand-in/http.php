<?php
// Reading the request, recording it for the tests, and answering.

const JSON_FLAGS = JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_INVALID_UTF8_SUBSTITUTE;

function raw_path(): string
{
    return (string) parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
}

function request_body(): string
{
    static $body;
    return $body ??= file_get_contents('php://input');
}

/** Describes the request as PHP sees it, and appends that to the site's record. */
function observe(string $handledBy, array $routing = []): array
{
    global $request_record;
    $seen = ['handled_by' => $handledBy] + $routing + [
        'method' => $_SERVER['REQUEST_METHOD'],
        'request_uri' => $_SERVER['REQUEST_URI'],
        'query_string' => $_SERVER['QUERY_STRING'] ?? '',
        'get' => (object) $_GET,
        'remote_addr' => $_SERVER['REMOTE_ADDR'],
        'headers' => (object) array_change_key_case(getallheaders()),
        'body_length' => strlen(request_body()),
        'body_sha256' => hash('sha256', request_body()),
    ];
    if (!empty($request_record)) {
        $line = json_encode($seen, JSON_FLAGS) . "\n";
        file_put_contents($request_record, $line, FILE_APPEND | LOCK_EX);
    }
    return $seen;
}

/**
 * A test can dictate the answer, to play PHP's own limiter for example, with the request header
 * X-Stand-In: {"status": 429, "headers": {"Retry-After": "7"}, "delay": 0.5}
 * With "while_exists", it waits until the file of that name has gone.
 */
function begin_response(int $status): void
{
    $wanted = json_decode($_SERVER['HTTP_X_STAND_IN'] ?? '{}', true);
    usleep((int) (($wanted['delay'] ?? 0) * 1e6));
    for ($left = 3000; $left && file_exists($wanted['while_exists'] ?? ''); $left--) {
        usleep(10000);
    }
    header('Content-Type: application/json; charset=utf-8');
    foreach ($wanted['headers'] ?? [] as $name => $value) {
        header("$name: $value");
    }
    http_response_code($wanted['status'] ?? $status);
}

function respond(int $status, array $document): never
{
    begin_response($status);
    exit(http_response_code() === 204 ? '' : json_encode($document, JSON_FLAGS));
}
