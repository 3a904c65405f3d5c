<?php
// The site's tables, through PDO.

const RESOURCE_COLUMNS = ['pagetitle', 'context_key', 'uri', 'parent', 'published', 'deleted', 'deletedon'];

function has_database(): bool
{
    return isset($GLOBALS['database_dsn']);
}

/** Runs a statement in which {name} stands for a prefixed table. */
function run_sql(string $sql, array $values = []): PDOStatement
{
    $statement = connection()->prepare(preg_replace('~\{(\w+)}~', "`{$GLOBALS['table_prefix']}\$1`", $sql));
    $statement->execute($values);
    return $statement;
}

function connection(): PDO
{
    global $database_dsn, $database_user, $database_password;
    static $connection;
    return $connection ??= new PDO($database_dsn, $database_user, $database_password, [
        PDO::ATTR_DEFAULT_FETCH_MODE => PDO::FETCH_ASSOC,
        PDO::ATTR_TIMEOUT => 10,
    ]);
}

/** Returns the new row's id. */
function insert_row(string $table, array $row): string
{
    $columns = implode('`, `', array_keys($row));
    $marks = implode(', ', array_fill(0, count($row), '?'));
    run_sql('INSERT INTO {' . $table . "} (`$columns`) VALUES ($marks)", array_values($row));
    return connection()->lastInsertId();
}

function find_resource(string $id): ?array
{
    return run_sql('SELECT * FROM {site_content} WHERE id = ?', [$id])->fetch() ?: null;
}

function update_resource(int|string $id, array $fields): void
{
    $fields = array_intersect_key($fields, array_flip(RESOURCE_COLUMNS)) + ['editedon' => time()];
    $assignments = implode(' = ?, ', array_keys($fields)) . ' = ?';
    run_sql("UPDATE {site_content} SET $assignments WHERE id = ?", [...array_values($fields), $id]);
}

/** As in MODX, an ordinary page does this and a request to the API does not. */
function carry_out_schedule(): void
{
    run_sql('UPDATE {site_content} SET published = 1, pub_date = 0 WHERE pub_date BETWEEN 1 AND ?', [time() - 1]);
    run_sql('UPDATE {site_content} SET published = 0, unpub_date = 0 WHERE unpub_date BETWEEN 1 AND ?', [time() - 1]);
}
