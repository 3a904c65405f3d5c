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
	src/site/client_library.c src/site/client_library.h \
	src/site/credential.c src/site/credential.h \
	src/site/database.c src/site/database.h \
	src/site/db.c src/site/db.h \
	src/site/layers.c src/site/layers.h \
	src/site/lookup.c src/site/lookup.h \
	src/site/modx.c src/site/modx.h \
	src/site/settings.c src/site/settings.h \
	src/site/values.c \
	src/site/verdicts.c src/site/verdicts.h \
	src/limits/client.c src/limits/client.h \
	src/limits/cluster.c src/limits/cluster.h \
	src/limits/counter.c src/limits/counter.h \
	src/limits/problem.c src/limits/problem.h \
	src/limits/query.c src/limits/query.h \
	src/limits/route.c src/limits/route.h \
	src/limits/rules.c src/limits/rules.h \
	src/limits/window.c src/limits/window.h \
	src/webhook/delivery.c src/webhook/delivery.h \
	src/webhook/edits.c src/webhook/edits.h \
	src/webhook/emitter.c src/webhook/emitter.h \
	src/webhook/event.c src/webhook/event.h \
	src/webhook/manager.c src/webhook/manager.h \
	src/webhook/outbox.c src/webhook/outbox.h \
	src/webhook/policy.c src/webhook/policy.h \
	src/webhook/position.c src/webhook/position.h \
	src/webhook/queue.c src/webhook/queue.h \
	src/webhook/round.c src/webhook/round.h \
	src/webhook/scheduler.c \
	src/webhook/sender.c src/webhook/sender.h \
	src/webhook/signature.c src/webhook/signature.h \
	src/webhook/sites.h \
	src/webhook/slots.c \
	src/webhook/source.c src/webhook/source.h \
	src/webhook/transport.c src/webhook/transport.h

module_LTLIBRARIES = mod_mxheadless.la
mod_mxheadless_la_CPPFLAGS = $(AM_CPPFLAGS) $(HTTPD_CPPFLAGS)
# Shared memory is kept only for a module with the same build id: see src/base/build.h.
mod_mxheadless_la_LDFLAGS = -module -avoid-version -shared -Wl,--build-id
mod_mxheadless_la_LIBADD = libmxh.la $(APR_LIBS)
mod_mxheadless_la_SOURCES = \
	mod_mxheadless.c \
	src/httpd/body.c src/httpd/body.h \
	src/httpd/catcher.c \
	src/httpd/check.h \
	src/httpd/config.c src/httpd/config.h \
	src/httpd/directives.c \
	src/httpd/early.c src/httpd/early.h \
	src/httpd/figures.c src/httpd/figures.h \
	src/httpd/gate.c src/httpd/gate.h \
	src/httpd/headers.c src/httpd/headers.h \
	src/httpd/login_file.c src/httpd/login_file.h \
	src/httpd/pages.c src/httpd/pages.h \
	src/httpd/rate.c src/httpd/rate.h \
	src/httpd/report.c src/httpd/report.h \
	src/httpd/report_html.c \
	src/httpd/report_metrics.c \
	src/httpd/request.h \
	src/httpd/response.c src/httpd/response.h \
	src/httpd/shared.c src/httpd/shared.h \
	src/httpd/sources.c src/httpd/sources.h \
	src/httpd/stores.c src/httpd/stores.h \
	src/httpd/tenants.c src/httpd/tenants.h \
	src/httpd/thread.c src/httpd/thread.h

install-data-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.la

uninstall-hook:
	rm -f $(DESTDIR)$(moduledir)/mod_mxheadless.so

include src/cli/cli.am
include t/unit/unit.am
include t/bench/bench.am
include dist.am
