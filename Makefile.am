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
	src/base/clock.h \
	src/base/descriptors.c src/base/descriptors.h \
	src/base/digest.c src/base/digest.h \
	src/base/log.c src/base/log.h \
	src/base/mask.c src/base/mask.h \
	src/base/owner.c src/base/owner.h \
	src/base/table.c src/base/table.h \
	src/base/text.c src/base/text.h \
	src/base/util.c src/base/util.h \
	src/settings/layers.c src/settings/layers.h \
	src/settings/packing.c src/settings/packing.h \
	src/settings/settings.c src/settings/settings.h \
	src/settings/values.c src/settings/values.h \
	src/db/client_library.c src/db/client_library.h \
	src/db/database.c src/db/database.h \
	src/db/session.c src/db/session.h \
	src/modx/credential.c src/modx/credential.h \
	src/modx/system_settings.c src/modx/system_settings.h \
	src/site/key_cache.c src/site/key_cache.h \
	src/site/lookup.c src/site/lookup.h \
	src/limits/client.c src/limits/client.h \
	src/limits/counter.c src/limits/counter.h \
	src/limits/problem.c src/limits/problem.h \
	src/limits/query.c src/limits/query.h \
	src/limits/route.c src/limits/route.h \
	src/limits/rules.c src/limits/rules.h \
	src/limits/memcached/cluster.c src/limits/memcached/cluster.h \
	src/limits/memcached/protocol.c src/limits/memcached/protocol.h \
	src/webhook/delivery.c src/webhook/delivery.h \
	src/webhook/events/edits.c src/webhook/events/edits.h \
	src/webhook/events/emitter.c src/webhook/events/emitter.h \
	src/webhook/events/event.c src/webhook/events/event.h \
	src/webhook/events/event_names.c src/webhook/events/event_names.h \
	src/webhook/events/manager.c src/webhook/events/manager.h \
	src/webhook/events/position.c src/webhook/events/position.h \
	src/webhook/http/options.c src/webhook/http/options.h \
	src/webhook/http/policy.c src/webhook/http/policy.h \
	src/webhook/http/signature.c src/webhook/http/signature.h \
	src/webhook/http/transport.c src/webhook/http/transport.h \
	src/webhook/send/queue.c src/webhook/send/queue.h \
	src/webhook/store/claims.c src/webhook/store/claims.h \
	src/webhook/store/inserts.c src/webhook/store/inserts.h \
	src/webhook/store/outbox.c src/webhook/store/outbox.h \
	src/webhook/store/scans.c src/webhook/store/scans.h \
	src/webhook/store/selection.c src/webhook/store/selection.h \
	src/webhook/store/subscriptions.c src/webhook/store/subscriptions.h \
	src/service/round.c src/service/round.h \
	src/service/scheduler.c \
	src/service/sender.c src/service/sender.h \
	src/service/sites.h \
	src/service/slots.c \
	src/service/source.c src/service/source.h

module_LTLIBRARIES = mod_mxheadless.la
mod_mxheadless_la_CPPFLAGS = $(AM_CPPFLAGS) $(HTTPD_CPPFLAGS)
# Shared memory is kept only for a module with the same build id: see src/base/build.h.
mod_mxheadless_la_LDFLAGS = -module -avoid-version -shared -Wl,--build-id
mod_mxheadless_la_LIBADD = libmxh.la $(APR_LIBS)
mod_mxheadless_la_SOURCES = \
	mod_mxheadless.c \
	src/httpd/config/config.c src/httpd/config/config.h \
	src/httpd/config/directives.c \
	src/httpd/config/login_file.c src/httpd/config/login_file.h \
	src/httpd/console/catcher.c \
	src/httpd/console/figures.c src/httpd/console/figures.h \
	src/httpd/console/pages.c src/httpd/console/pages.h \
	src/httpd/console/report.c src/httpd/console/report.h \
	src/httpd/console/report_html.c \
	src/httpd/console/report_metrics.c \
	src/httpd/gate/body.c src/httpd/gate/body.h \
	src/httpd/gate/decision.h \
	src/httpd/gate/early_refusal.c src/httpd/gate/early_refusal.h \
	src/httpd/gate/gate.c src/httpd/gate/gate.h \
	src/httpd/gate/headers.c src/httpd/gate/headers.h \
	src/httpd/gate/rate.c src/httpd/gate/rate.h \
	src/httpd/gate/request.h \
	src/httpd/gate/response.c src/httpd/gate/response.h \
	src/httpd/host/memory.c src/httpd/host/memory.h \
	src/httpd/host/sources.c src/httpd/host/sources.h \
	src/httpd/host/stores.c src/httpd/host/stores.h \
	src/httpd/host/tenants.c src/httpd/host/tenants.h \
	src/httpd/host/thread.c src/httpd/host/thread.h

install-data-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.la

uninstall-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.so

include src/cli/cli.am
include t/unit/unit.am
include t/bench/bench.am
include dist.am
