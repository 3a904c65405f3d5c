<?php
// The API's routes. There are no limits and no authentication: every refusal is the module's.

const READ = ['GET', 'HEAD'];
const CHANGE = ['PUT', 'PATCH', 'DELETE'];
const ELEMENTS = 'contexts|chunks|templates|snippets|tvs|categories|content_types';

// Name, methods, and a pattern for the path after {prefix}/v1.
const ROUTES = [
    ['discovery', READ, ''],
    ['health', READ, '/health'],
    ['schema', READ, '/schema'],
    ['docs', READ, '/docs'],
    ['meta.openapi.json', READ, '/meta/openapi\.json'],
    ['meta', READ, '/meta/[^/]+'],
    ['auth.token', ['POST'], '/auth/token'],
    ['resources.list', READ, '/resources'],
    ['resources.create', ['POST'], '/resources'],
    ['resources.get', READ, '/resources/(?<id>[^/]+)'],
    ['resources.update', ['PUT', 'PATCH'], '/resources/(?<id>[^/]+)'],
    ['resources.delete', ['DELETE'], '/resources/(?<id>[^/]+)'],
    ['pages.get', READ, '/pages(?:/|$)(?<uri>.*)'],
    ['objects.collection', [...READ, 'POST'], '/objects/(?<name>[^/]+)'],
    ['objects.item', [...READ, ...CHANGE], '/objects/(?<name>[^/]+)/(?<id>[^/]+)'],
    ['contexts.settings', READ, '/contexts/(?<key>[^/]+)/settings'],
    ['elements', READ, '/(?<name>' . ELEMENTS . ')(?:/(?<id>[^/]+))?'],
];

function api_prefix(): string
{
    global $config_options;
    return rtrim($config_options['mxheadless_api_prefix'] ?? '/api', '/');
}

function is_at_or_under(string $path, string $base): bool
{
    return $path === $base || str_starts_with($path, "$base/");
}

/** Returns the route's name, or null, and its decoded parameters. */
function match_route(string $method, string $path): array
{
    $base = preg_quote(api_prefix() . '/v1', '~');
    foreach (ROUTES as [$name, $methods, $pattern]) {
        if (in_array($method, $methods) && preg_match("~^$base$pattern$~D", rtrim($path, '/'), $found)) {
            $named = array_filter($found, 'is_string', ARRAY_FILTER_USE_KEY);
            return [$name, array_map('rawurldecode', $named)];
        }
    }
    return [null, []];
}

function serve_api(string $entrance, string $path): never
{
    $illegalInPath = '~[^\w.\~!$&\'()*+,;=:@/%-]|%(?![[:xdigit:]]{2})~';
    $path = preg_replace_callback($illegalInPath, fn ($byte) => rawurlencode($byte[0]), $path);
    $method = $_SERVER['REQUEST_METHOD'];
    [$route, $params] = match_route($method, $path);
    $seen = observe('api', compact('entrance', 'path', 'route') + ['params' => (object) $params]);

    if ($method === 'OPTIONS') {
        respond(204, []);
    }
    if ($route === null) {
        respond(404, $seen);
    }
    $status = $route === 'resources.create' ? 201 : 200;
    if (in_array($method, READ) || !str_starts_with($route, 'resources.') || !has_database()) {
        respond($status, $seen);
    }
    $resource = mutate_resource($route, $params['id'] ?? null);
    respond($resource === null ? 404 : $status, ['data' => $resource] + $seen);
}

/** Returns the resource as it now is, or null if there is none with that id. */
function mutate_resource(string $route, ?string $id): ?array
{
    $fields = (array) json_decode(request_body(), true);
    $action = substr($route, strlen('resources.')) . 'd';
    $id ??= insert_row('site_content', ['published' => 1]);
    if (find_resource($id) === null) {
        return null;
    }
    update_resource($id, $action === 'deleted' ? ['deleted' => 1, 'deletedon' => time()] : $fields);
    $resource = find_resource($id);
    enqueue(resource_event($action, $id, $resource));
    return $resource;
}
