# For AlmaLinux 9. httpd-devel defines these; the fallbacks let other systems build and lint it.
%{!?_httpd_apxs:       %global _httpd_apxs       %{_bindir}/apxs}
%{!?_httpd_moddir:     %global _httpd_moddir     %{_libdir}/httpd/modules}
%{!?_httpd_confdir:    %global _httpd_confdir    %{_sysconfdir}/httpd/conf.d}
%{!?_httpd_modconfdir: %global _httpd_modconfdir %{_sysconfdir}/httpd/conf.modules.d}

Name:           mod_mxheadless
Version:        0.2.0
Release:        1%{?dist}
Summary:        Limits and webhooks for the mxHeadless API of MODX
License:        Apache-2.0
# From "make dist".
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gawk
BuildRequires:  gcc
BuildRequires:  httpd-devel >= 2.4.48
BuildRequires:  make
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libcrypto)
BuildRequires:  pkgconfig(libcurl) >= 7.68
%{?_httpd_mmn:Requires: httpd-mmn = %{_httpd_mmn}}
Requires:       apr-util-mysql%{?_isa}
Recommends:     php-cli

%description
mxHeadless gives a MODX site a REST API. This module for the Apache HTTP
Server enforces that API's rate, size and query limits before PHP is reached,
and sends its webhooks as soon as they are queued.

The package also holds the mxheadless command, which sets a site up, and
manages its quotas, subscriptions and deliveries.

%prep
%autosetup

%build
%configure --with-apxs=%{_httpd_apxs} --with-moduledir=%{_httpd_moddir} \
    --with-modconfdir=%{_httpd_confdir}
%make_build

%install
%make_install
# What is left of this folder is documentation.
rm conf/conf.am
mkdir -p %{buildroot}%{_httpd_modconfdir} %{buildroot}%{_localstatedir}/lib/mxheadless
mv %{buildroot}%{_httpd_confdir}/mxheadless.load \
    %{buildroot}%{_httpd_modconfdir}/10-mxheadless.conf

%files
%license LICENSE
%doc CHANGELOG.md README.md docs conf
%config(noreplace) %{_httpd_modconfdir}/10-mxheadless.conf
%config(noreplace) %{_httpd_confdir}/mxheadless.conf
%{_httpd_moddir}/mod_mxheadless.so
%{_bindir}/mxheadless
%{_mandir}/man1/mxheadless.1*
%dir %{_localstatedir}/lib/mxheadless

%changelog
* Mon Jan 04 2027 The mod_mxheadless developers <developers@mod-mxheadless.example> - 0.2.0-1
- First package.
