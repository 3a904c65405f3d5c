ACLOCAL_AMFLAGS = -I m4

# httpd's headers are on the module's include path alone, so the core cannot reach them.
AM_CPPFLAGS = -I$(srcdir)/src $(APR_CPPFLAGS) $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -fno-strict-aliasing -fno-plt -Wall -Wextra \
	$(LTO_CFLAGS)

noinst_LTLIBRARIES = libmxh.la
libmxh_la_LIBADD = $(DEPS_LIBS)
libmxh_la_SOURCES = \
	src/base/address.c src/base/address.h \
	src/base/build.c src/base/build.h \
	src/base/calls.c src/base/calls.h \
	src/base/channel.c src/base/channel.h \
	src/base/clock.h \
	src/base/descriptors.c src/base/descriptors.h \
	src/base/digest.c src/base/digest.h \
	src/base/files.c src/base/files.h \
	src/base/futex.c src/base/futex.h \
	src/base/log.c src/base/log.h \
	src/base/mask.c src/base/mask.h \
	src/base/mutex.c src/base/mutex.h \
	src/base/owner.c src/base/owner.h \
	src/base/parcel.c src/base/parcel.h \
	src/base/share.h \
	src/base/table.c src/base/table.h \
	src/base/template.c src/base/template.h \
	src/base/text.c src/base/text.h \
	src/base/util.c src/base/util.h \
	src/settings/layers.c src/settings/layers.h \
	src/settings/packing.c src/settings/packing.h \
	src/settings/settings.c src/settings/settings.h \
	src/settings/values.c src/settings/values.h \
	src/db/client_library.c src/db/client_library.h \
	src/db/database.c src/db/database.h \
	src/db/dialect.c src/db/dialect.h \
	src/db/parameters.c src/db/parameters.h \
	src/db/pdo.c src/db/pdo.h \
	src/db/session.c src/db/session.h \
	src/modx/adoption.c src/modx/adoption.h \
	src/modx/columns.c src/modx/columns.h \
	src/modx/content.c src/modx/content.h \
	src/modx/credential.c src/modx/credential.h \
	src/modx/credential_rows.c src/modx/credential_rows.h \
	src/modx/keys.c src/modx/keys.h \
	src/modx/login.c src/modx/login.h \
	src/modx/managers.c src/modx/managers.h \
	src/modx/php_file.c src/modx/php_file.h \
	src/modx/php_tokens.c src/modx/php_tokens.h \
	src/modx/php_values.c src/modx/php_values.h \
	src/modx/reader.c src/modx/reader.h \
	src/modx/session_data.c src/modx/session_data.h \
	src/modx/site_files.c src/modx/site_files.h \
	src/modx/system_settings.c src/modx/system_settings.h \
	src/site/allowance.c src/site/allowance.h \
	src/site/asks.h \
	src/site/busiest.c src/site/busiest.h \
	src/site/history.c src/site/history.h \
	src/site/identity.c src/site/identity.h \
	src/site/key_cache.c src/site/key_cache.h \
	src/site/lookup.c src/site/lookup.h \
	src/site/profile.h \
	src/site/registry.c src/site/registry.h \
	src/site/site.c src/site/site.h \
	src/site/statistics.c src/site/statistics.h \
	src/site/strikes.c src/site/strikes.h \
	src/limits/client.c src/limits/client.h \
	src/limits/counter.c src/limits/counter.h \
	src/limits/flight.c src/limits/flight.h \
	src/limits/probe_words.h \
	src/limits/problem.c src/limits/problem.h \
	src/limits/query.c src/limits/query.h \
	src/limits/route.c src/limits/route.h \
	src/limits/rules.c src/limits/rules.h \
	src/limits/memcached/batcher.c src/limits/memcached/batcher.h \
	src/limits/memcached/cluster.c src/limits/memcached/cluster.h \
	src/limits/memcached/connection.c src/limits/memcached/connection.h \
	src/limits/memcached/patience.c src/limits/memcached/patience.h \
	src/limits/memcached/protocol.c src/limits/memcached/protocol.h \
	src/limits/memcached/relay.c src/limits/memcached/relay.h \
	src/limits/memcached/server.c src/limits/memcached/server.h \
	src/limits/memcached/watchdog.c src/limits/memcached/watchdog.h \
	src/cache/fetches.c src/cache/fetches.h \
	src/cache/freshness.c src/cache/freshness.h \
	src/cache/store.c src/cache/store.h \
	src/webhook/delivery.c src/webhook/delivery.h \
	src/webhook/events/announced.c src/webhook/events/announced.h \
	src/webhook/events/announcer.c src/webhook/events/announcer.h \
	src/webhook/events/baseline.c src/webhook/events/baseline.h \
	src/webhook/events/compare.c src/webhook/events/compare.h \
	src/webhook/events/emitter.c src/webhook/events/emitter.h \
	src/webhook/events/event.c src/webhook/events/event.h \
	src/webhook/events/event_names.c src/webhook/events/event_names.h \
	src/webhook/events/hints.c src/webhook/events/hints.h \
	src/webhook/events/owed.c src/webhook/events/owed.h \
	src/webhook/events/suspects.c src/webhook/events/suspects.h \
	src/webhook/events/sweep.c src/webhook/events/sweep.h \
	src/webhook/events/upgrade.c src/webhook/events/upgrade.h \
	src/webhook/events/watch.c src/webhook/events/watch.h \
	src/webhook/http/headers.c src/webhook/http/headers.h \
	src/webhook/http/kept_connections.c src/webhook/http/kept_connections.h \
	src/webhook/http/options.c src/webhook/http/options.h \
	src/webhook/http/policy.c src/webhook/http/policy.h \
	src/webhook/http/signature.c src/webhook/http/signature.h \
	src/webhook/http/transport.c src/webhook/http/transport.h \
	src/webhook/send/queue.c src/webhook/send/queue.h \
	src/webhook/send/sender.c src/webhook/send/sender.h \
	src/webhook/send/slots.c src/webhook/send/slots.h \
	src/webhook/store/catch_up.c src/webhook/store/catch_up.h \
	src/webhook/store/census.c src/webhook/store/census.h \
	src/webhook/store/claims.c src/webhook/store/claims.h \
	src/webhook/store/extras.c src/webhook/store/extras.h \
	src/webhook/store/inserts.c src/webhook/store/inserts.h \
	src/webhook/store/outbox.c src/webhook/store/outbox.h \
	src/webhook/store/outcomes.c src/webhook/store/outcomes.h \
	src/webhook/store/package_rows.c src/webhook/store/package_rows.h \
	src/webhook/store/pauses.c src/webhook/store/pauses.h \
	src/webhook/store/row_counts.c src/webhook/store/row_counts.h \
	src/webhook/store/scans.c src/webhook/store/scans.h \
	src/webhook/store/selection.c src/webhook/store/selection.h \
	src/webhook/store/subscriptions.c src/webhook/store/subscriptions.h \
	src/webhook/store/trouble.c src/webhook/store/trouble.h \
	src/service/agenda.c src/service/agenda.h \
	src/service/connections.c src/service/connections.h \
	src/service/jobs.c src/service/jobs.h \
	src/service/journal.c src/service/journal.h \
	src/service/lookups.c src/service/lookups.h \
	src/service/publisher.c src/service/publisher.h \
	src/service/roster.c src/service/roster.h \
	src/service/service.c src/service/service.h \
	src/service/site_login.c src/service/site_login.h \
	src/service/visit.c src/service/visit.h \
	src/service/voucher.c src/service/voucher.h \
	src/doctor/database.c src/doctor/database.h \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/outbox.c src/doctor/outbox.h \
	src/doctor/receivers.c src/doctor/receivers.h \
	src/doctor/record.c src/doctor/record.h \
	src/actions/action.c src/actions/action.h \
	src/actions/deliveries.c src/actions/deliveries.h \
	src/actions/fields.c src/actions/fields.h \
	src/actions/receivers.c src/actions/receivers.h \
	src/actions/subscribers.c src/actions/subscribers.h \
	src/actions/typed_url.c src/actions/typed_url.h \
	src/control/client.c src/control/client.h \
	src/control/directory.c src/control/directory.h \
	src/control/examination.c src/control/examination.h \
	src/control/operation.c src/control/operation.h \
	src/control/server.c src/control/server.h \
	src/control/wire.c src/control/wire.h

module_LTLIBRARIES = mod_mxheadless.la
mod_mxheadless_la_CPPFLAGS = $(AM_CPPFLAGS) $(HTTPD_CPPFLAGS)
# Shared memory is kept only for a module with the same build id: see src/base/build.h.
mod_mxheadless_la_LDFLAGS = -module -avoid-version -shared -Wl,--build-id
mod_mxheadless_la_LIBADD = libmxh.la $(APR_LIBS)
mod_mxheadless_la_SOURCES = \
	mod_mxheadless.c \
	src/httpd/cache/answer.c src/httpd/cache/answer.h \
	src/httpd/cache/consultation.c src/httpd/cache/consultation.h \
	src/httpd/cache/fetch.c src/httpd/cache/fetch.h \
	src/httpd/cache/kept_headers.c src/httpd/cache/kept_headers.h \
	src/httpd/cache/question.c src/httpd/cache/question.h \
	src/httpd/cache/writes.c src/httpd/cache/writes.h \
	src/httpd/config/arguments.c src/httpd/config/arguments.h \
	src/httpd/config/cache_memory.c src/httpd/config/cache_memory.h \
	src/httpd/config/config.c src/httpd/config/config.h \
	src/httpd/config/database_directives.c src/httpd/config/database_directives.h \
	src/httpd/config/directives.c src/httpd/config/directives.h \
	src/httpd/config/entrances.c src/httpd/config/entrances.h \
	src/httpd/config/login_file.c src/httpd/config/login_file.h \
	src/httpd/config/memcached.c src/httpd/config/memcached.h \
	src/httpd/config/profiles.c src/httpd/config/profiles.h \
	src/httpd/config/retained.c src/httpd/config/retained.h \
	src/httpd/config/sites.c src/httpd/config/sites.h \
	src/httpd/console/catcher.c src/httpd/console/catcher.h \
	src/httpd/console/local_proxy.c src/httpd/console/local_proxy.h \
	src/httpd/console/metrics.c src/httpd/console/metrics.h \
	src/httpd/console/pages.c src/httpd/console/pages.h \
	src/httpd/console/report.c src/httpd/console/report.h \
	src/httpd/console/status_page.c src/httpd/console/status_page.h \
	src/httpd/console/site/answer.c src/httpd/console/site/answer.h \
	src/httpd/console/site/changes.c src/httpd/console/site/changes.h \
	src/httpd/console/site/doors.c src/httpd/console/site/doors.h \
	src/httpd/console/site/figures.c src/httpd/console/site/figures.h \
	src/httpd/console/site/page.c src/httpd/console/site/page.h \
	src/httpd/console/site/records.c src/httpd/console/site/records.h \
	src/httpd/console/site/seals.c src/httpd/console/site/seals.h \
	src/httpd/console/site/wording.c src/httpd/console/site/wording.h \
	src/httpd/control/figures.c src/httpd/control/figures.h \
	src/httpd/control/unblocking.c src/httpd/control/unblocking.h \
	src/httpd/gate/admission.c src/httpd/gate/admission.h \
	src/httpd/gate/body.c src/httpd/gate/body.h \
	src/httpd/gate/cached_reads.c src/httpd/gate/cached_reads.h \
	src/httpd/gate/counters.c src/httpd/gate/counters.h \
	src/httpd/gate/decision.h \
	src/httpd/gate/early_refusal.c src/httpd/gate/early_refusal.h \
	src/httpd/gate/folder.c src/httpd/gate/folder.h \
	src/httpd/gate/gate.c src/httpd/gate/gate.h \
	src/httpd/gate/headers.c src/httpd/gate/headers.h \
	src/httpd/gate/log_variables.c src/httpd/gate/log_variables.h \
	src/httpd/gate/places.c src/httpd/gate/places.h \
	src/httpd/gate/probe_answer.c src/httpd/gate/probe_answer.h \
	src/httpd/gate/rate.c src/httpd/gate/rate.h \
	src/httpd/gate/request.h \
	src/httpd/gate/response.c src/httpd/gate/response.h \
	src/httpd/gate/site_match.c src/httpd/gate/site_match.h \
	src/httpd/gate/traffic.c src/httpd/gate/traffic.h \
	src/httpd/gate/unblock.c src/httpd/gate/unblock.h \
	src/httpd/host/control_socket.c src/httpd/host/control_socket.h \
	src/httpd/host/duty.c src/httpd/host/duty.h \
	src/httpd/host/own_request.c src/httpd/host/own_request.h \
	src/httpd/host/process.c src/httpd/host/process.h \
	src/httpd/host/reader_process.c src/httpd/host/reader_process.h \
	src/httpd/host/remembered_sites.c src/httpd/host/remembered_sites.h \
	src/httpd/host/state_directory.c src/httpd/host/state_directory.h \
	src/httpd/host/tenant_watch.c src/httpd/host/tenant_watch.h \
	src/httpd/host/thread.c src/httpd/host/thread.h \
	src/httpd/markup/markup.c src/httpd/markup/markup.h

install-data-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.la

uninstall-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.so

include src/cli/cli.am
include src/httpd/markup/markup.am
include t/unit/unit.am
include t/bench/bench.am
include dist.am
