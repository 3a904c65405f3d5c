<?php
// Building v1 events and queueing them for the subscriptions that want them.

function resource_event(string $action, string $id, array $resource): array
{
    $data = ['object' => 'resources', 'action' => $action, 'id' => $id];
    $tags = ['resources'];
    if ($resource['context_key'] !== '') {
        $data['context'] = $resource['context_key'];
        $tags[] = "context:{$resource['context_key']}";
    }
    $tags[] = "resources:$id";
    if ((string) $resource['uri'] !== '') {
        $data['uri'] = $resource['uri'];
        $tags[] = 'uri:' . trim($resource['uri'], '/');
    }
    if ($action !== 'created' && $resource['parent'] > 0) {
        $data['parent'] = (int) $resource['parent'];
        $tags[] = "resources:{$resource['parent']}";
    }
    if ($action === 'deleted') {
        $tags[] = 'resources:list';
    }
    return [
        'id' => bin2hex(random_bytes(16)),
        'type' => "resources.$action",
        'created_at' => gmdate('c'),
        'data' => $data,
        'meta' => ['revalidate' => array_map(fn ($tag) => "mxheadless:$tag", array_values(array_unique($tags)))],
    ];
}

function wants_event(array $subscription, string $type): bool
{
    $events = json_decode((string) $subscription['events'], true);
    return !is_array($events) || $events === [] || in_array('*', $events, true) || in_array($type, $events, true);
}

function enqueue(array $event): void
{
    $subscriptions = run_sql("SELECT * FROM {mxheadless_webhook_subscriptions} WHERE active = 1 AND url <> ''");
    foreach ($subscriptions->fetchAll() as $subscription) {
        if (wants_event($subscription, $event['type'])) {
            insert_row('mxheadless_webhook_deliveries', [
                'subscription_id' => $subscription['id'],
                'event' => $event['type'],
                'payload' => json_encode($event),
                'url' => $subscription['url'],
                'secret' => $subscription['secret'],
                'created_on' => time(),
            ]);
        }
    }
}
