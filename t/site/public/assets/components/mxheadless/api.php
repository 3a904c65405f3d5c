<?php
// The API's entrance for sites without rewriting.

require dirname(__DIR__, 3) . '/core/stand-in/bootstrap.php';

function requested_route(): string
{
    $pathInfo = $_SERVER['PATH_INFO'] ?? '';
    if ($pathInfo !== '' && $pathInfo !== '/') {
        return $pathInfo;
    }
    $afterScript = explode('/api.php', raw_path(), 2)[1] ?? '';
    if ($afterScript !== '') {
        return $afterScript;
    }
    $route = $_GET['route'] ?? $_GET['path'] ?? '';
    return is_string($route) ? preg_replace('~^/?([^?#]*).*~s', '/$1', $route) : '/';
}

function effective_path(string $route): string
{
    return match (true) {
        $route === '/' => api_prefix() . '/v1',
        is_at_or_under($route, api_prefix()) => $route,
        is_at_or_under($route, '/v1') => api_prefix() . $route,
        default => api_prefix() . '/v1' . $route,
    };
}

$path = effective_path(requested_route());
unset($_GET['route'], $_GET['path']);
serve_api('fallback', $path);
