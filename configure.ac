AC_INIT([mod_mxheadless], [0.2.0], [], [mod_mxheadless])
AC_CONFIG_SRCDIR([mod_mxheadless.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static pic-only])

# A request passes through many small functions in as many files. Other compilers need their own
# archiver and linker for this.
AC_MSG_CHECKING([for GCC's link-time optimisation])
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -flto=auto"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#ifdef __clang__
#error
#endif]])], [LTO_CFLAGS=-flto=auto])
CFLAGS=$saved_CFLAGS
AC_MSG_RESULT([${LTO_CFLAGS:-no}])
AC_SUBST([LTO_CFLAGS])

AC_ARG_WITH([apxs], [AS_HELP_STRING([--with-apxs=PATH], [the apxs of the httpd to build for])],
            [APXS=$withval])
AC_PATH_PROGS([APXS], [apxs apxs2], [], [$PATH:/usr/sbin:/usr/local/apache2/bin])
AS_IF([! test -f "$APXS" || ! test -x "$APXS"],
      [AC_MSG_ERROR([apxs is missing: install apache2-dev or httpd-devel, or give --with-apxs=FILE])])

# The module must be built against the APR that httpd runs on.
apr_config=`$APXS -q APR_CONFIG`
apu_config=`$APXS -q APU_CONFIG`
AS_IF([! test -x "$apr_config" || ! test -x "$apu_config"],
      [AC_MSG_ERROR([httpd was built with "$apr_config" and "$apu_config": install the development packages of that APR and APR-util])])
AC_SUBST([APR_CPPFLAGS], ["`$apr_config --cppflags` -isystem `$apr_config --includedir` -isystem `$apu_config --includedir`"])
AC_SUBST([APR_LIBS], ["`$apu_config --link-ld` `$apr_config --link-ld`"])
AC_SUBST([HTTPD_CPPFLAGS], ["-isystem `$APXS -q INCLUDEDIR`"])

# MXH_NEED(what, header, condition)
AC_DEFUN([MXH_NEED], [
AC_MSG_CHECKING([for $1 or later])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $HTTPD_CPPFLAGS $APR_CPPFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <$2>
#if !($3)
#error too old
#endif]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
AC_MSG_ERROR([$1 or later is required, and $APXS leads to none: give --with-apxs the apxs of a newer httpd])])
CPPFLAGS=$saved_CPPFLAGS])

MXH_NEED([httpd 2.4.48], [ap_release.h],
         [AP_SERVER_MINORVERSION_NUMBER * 1000 + AP_SERVER_PATCHLEVEL_NUMBER >= 4048])
MXH_NEED([APR 1.6], [apr_version.h], [APR_VERSION_AT_LEAST(1, 6, 0)])
MXH_NEED([APR-util 1.6], [apu_version.h], [APU_MAJOR_VERSION * 1000 + APU_MINOR_VERSION >= 1006])

# httpd decides where its modules live, so --prefix does not move this one.
AC_ARG_WITH([moduledir],
            [AS_HELP_STRING([--with-moduledir=DIR], [where to install the module (default: as apxs says)])],
            [moduledir=$withval], [moduledir=`$APXS -q LIBEXECDIR`])
AS_CASE([$moduledir], [yes|no|""], [AC_MSG_ERROR([--with-moduledir takes a directory])])
AC_SUBST([moduledir])

# Only Debian's layout has a place for a module that is not yet enabled.
AC_ARG_WITH([modconfdir],
            [AS_HELP_STRING([--with-modconfdir=DIR],
                            [where to install mxheadless.load and mxheadless.conf (default: httpd's mods-available, else DATADIR/mod_mxheadless)])],
            [modconfdir=$withval], [modconfdir=`$APXS -q SYSCONFDIR`/mods-available
                                    test -d "$modconfdir" || modconfdir='${pkgdatadir}'])
AS_CASE([$modconfdir], [yes|no|""], [AC_MSG_ERROR([--with-modconfdir takes a directory])])
AC_SUBST([modconfdir])

PKG_CHECK_MODULES([DEPS], [libcurl >= 7.68 libcrypto jansson])

# A library under another prefix must be found there at run time too. A directory of the system's
# is left out, or its copy of a library could come first.
AC_DEFUN([MXH_LOCATE_LIBS], [
given=$$1 $1=
for flag in $given; do
    directory=`expr "$flag" : '-L\(.*\)'`
    AS_IF([test -z "$directory"], [$1="$$1 $flag"],
          [AS_CASE([" $sys_lib_dlsearch_path_spec "], [*" $directory "*], [],
                   [$1="$$1 $flag" LDFLAGS="$LDFLAGS -Wl,-rpath,$directory"])])
done])
MXH_LOCATE_LIBS([APR_LIBS])
MXH_LOCATE_LIBS([DEPS_LIBS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AC_SEARCH_LIBS([pthread_mutex_consistent], [pthread], [],
               [AC_MSG_ERROR([robust mutexes are required])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
