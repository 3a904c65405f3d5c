<?php
// The stand-in's front controller, with the reads that the example front ends make.

require __DIR__ . '/core/stand-in/bootstrap.php';

const IS_PUBLIC = 'published AND NOT deleted AND id NOT IN (SELECT document FROM {document_groups})';

function page_at(string $uri): array
{
    $sql = 'SELECT * FROM {site_content} WHERE ' . IS_PUBLIC . " AND uri IN (?, CONCAT(?, '/'))";
    $page = run_sql($sql, [$uri, $uri])->fetch() ?: respond(404, []);
    $page['tvs'] = run_sql(
        'SELECT name, COALESCE(value, default_text) FROM {site_tmplvars} AS tv
         JOIN {site_tmplvar_templates} AS link ON link.tmplvarid = tv.id AND templateid = ?
         LEFT JOIN {site_tmplvar_contentvalues} AS own ON own.tmplvarid = tv.id AND contentid = ?',
        [$page['template'], $page['id']]
    )->fetchAll(PDO::FETCH_KEY_PAIR);
    return ['data' => $page];
}

/** Gives three rows at a time, so that a front end has to turn the pages. */
function listing(array $filter, int $page): array
{
    $rows = run_sql(
        'SELECT uri, pagetitle FROM {site_content} WHERE ' . IS_PUBLIC
            . ' AND parent = ? AND hidemenu = COALESCE(?, hidemenu) ORDER BY menuindex, id',
        [$filter['parent']['eq'], $filter['hidemenu']['eq'] ?? null]
    )->fetchAll();
    return [
        'data' => array_slice($rows, 3 * ($page - 1), 3),
        'meta' => ['total' => count($rows), 'has_more' => 3 * $page < count($rows)],
    ];
}

if (!is_at_or_under(raw_path(), api_prefix() . '/v1')) {
    carry_out_schedule();
    respond(200, []);
}
[$route, $params] = match_route($_SERVER['REQUEST_METHOD'], raw_path());
respond(200, match ($route) {
    'pages.get' => page_at($params['uri']),
    'resources.list' => listing($_GET['filter'], (int) $_GET['page']),
    'elements' => ['data' => run_sql('SELECT snippet FROM {site_htmlsnippets} WHERE name = ?', [$_GET['filter']['name']['eq']])->fetchAll()],
    'contexts.settings' => ['data' => ['settings' => run_sql('SELECT `key`, value FROM {system_settings}')->fetchAll(PDO::FETCH_KEY_PAIR)]],
    default => serve_api('plugin', raw_path()),
});
