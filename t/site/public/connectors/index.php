<?php
// An editor's save in the manager. The form body has id, and may have pagetitle, uri and parent.
// As in MODX, it leaves a row in manager_log and none in the outbox.

require dirname(__DIR__) . '/core/stand-in/bootstrap.php';

$seen = observe('manager');
parse_str(request_body(), $form);
$resource = find_resource((string) ($form['id'] ?? ''));
if ($resource === null) {
    respond(404, ['success' => false] + $seen);
}
update_resource($resource['id'], $form);
insert_row('manager_log', [
    'user' => 1,
    'occurred' => date('Y-m-d H:i:s'),
    'action' => 'resource_update',
    'classKey' => 'MODX\Revolution\modDocument',
    'item' => $resource['id'],
]);
respond(200, ['success' => true] + $seen);
