# Prometheus alert rules for mod_mxheadless. They expect the scrape job to be called "mxheadless".
# Refusals of single clients, and retries that succeed, are daily life and raise nothing.
groups:
  - name: mxheadless
    rules:
      - alert: MxHeadlessNotScraped
        expr: up{job="mxheadless"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The status page of {{ $labels.instance }} does not answer, so no other alert can fire."
          action: Check that httpd runs, and that the page's Require admits Prometheus.

      - alert: MxHeadlessServiceStalled
        expr: mxheadless_service_stalled == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reads no database and sends no webhooks."
          action: Read httpd's error log, and restart httpd.

      - alert: MxHeadlessDatabaseDown
        expr: avg_over_time(mxheadless_database_up[5m]) < 0.5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The database of {{ $labels.site }} is slow or cannot be reached."
          action: The status page gives the reason.

      # The backlog is unknown meanwhile, so the next rule cannot fire. One error has left the
      # range before the wait is over.
      - alert: MxHeadlessOutboxFailing
        expr: >
          increase(mxheadless_outbox_database_errors_total[10m]) > 0
          unless mxheadless_database_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The database of {{ $labels.site }} answers, but the work on its webhooks keeps failing."
          action: Run mxheadless doctor for the site.

      # A paused subscription's rows are old by design, and have the next rule.
      - alert: MxHeadlessWebhooksLate
        expr: >
          mxheadless_outbox_oldest_age_seconds > 900
          unless ignoring (subscription, state) mxheadless_subscription_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A webhook of {{ $labels.site }} has waited for over 15 minutes."
          action: Run mxheadless deliveries for the site.

      - alert: MxHeadlessSubscriptionPaused
        expr: mxheadless_subscription_state{state="paused"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The receiver of subscription {{ $labels.subscription }} of {{ $labels.site }} keeps failing."
          action: Mend the receiver, and its rows follow. If it is gone, unsubscribe it.

      # It ends once the rows are replayed, and old failures do not hold it.
      - alert: MxHeadlessDeliveriesFailed
        expr: >
          increase(mxheadless_delivery_attempts_total{outcome="failed"}[1h]) > 0
          unless ignoring (outcome)
          sum without (subscription) (mxheadless_subscription_failed) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Webhooks of {{ $labels.site }} have failed for good within the last hour."
          action: Mend the receiver, and run mxheadless replay.

      - alert: MxHeadlessMisconfigured
        expr: increase(mxheadless_requests_total{verdict="misconfigured"}[10m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The API of {{ $labels.site }} answers 500 for a mistake in .htaccess."
          action: The error log names the file and the line.

      - alert: MxHeadlessOverloaded
        expr: >
          rate(mxheadless_requests_total{verdict="overloaded"}[5m])
          > ignoring (verdict) 0.05 * rate(mxheadless_requests_total{verdict="admitted"}[5m])
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }} turns requests away with 503, since too many wait for PHP."
          action: Look for slow PHP, and for a crowd with mxheadless top.

      - alert: MxHeadlessUntrustedProxy
        expr: mxheadless_untrusted_proxy == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "All visitors of {{ $labels.site }} behind a proxy share one rate limit."
          action: Name the proxy in MxHeadlessTrustedProxies.

      - alert: MxHeadlessMemcachedDown
        expr: avg_over_time(mxheadless_memcached_up[5m]) < 0.5
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} counts alone, without memcached {{ $labels.server }}."
          action: Check that server, and MxHeadlessMemcachedTimeout.

      - alert: MxHeadlessCountersFull
        expr: mxheadless_counters_used > 0.9 * mxheadless_counters_capacity
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room to count all of its clients."
          action: Raise MxHeadlessCounters.

      - alert: MxHeadlessSitesCut
        expr: mxheadless_sites_cut == 1
        labels: {severity: warning}
        annotations:
          summary: "A site on {{ $labels.instance }} has found no room, and gets no database or webhooks."
          action: The error log names it.
