AC_INIT([mod_mxheadless], [0.1.0], [], [mod_mxheadless])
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
AC_PATH_PROGS([APXS], [apxs apxs2], [], [$PATH:/usr/sbin])
AS_IF([! test -x "$APXS"], [AC_MSG_ERROR([apxs is missing: install apache2-dev, or give --with-apxs])])

apr_config=`$APXS -q APR_CONFIG`
apu_config=`$APXS -q APU_CONFIG`
AC_SUBST([APR_CPPFLAGS], ["`$apr_config --cppflags` -isystem `$apr_config --includedir` -isystem `$apu_config --includedir`"])
AC_SUBST([APR_LIBS], ["`$apu_config --link-ld` `$apr_config --link-ld`"])
AC_SUBST([HTTPD_CPPFLAGS], ["-isystem `$APXS -q INCLUDEDIR`"])

# httpd decides where its modules live, so --prefix does not move this one.
AC_ARG_WITH([moduledir],
            [AS_HELP_STRING([--with-moduledir=DIR], [where to install the module (default: as apxs says)])],
            [moduledir=$withval], [moduledir=`$APXS -q LIBEXECDIR`])
AS_CASE([$moduledir], [yes|no|""], [AC_MSG_ERROR([--with-moduledir takes a directory])])
AC_SUBST([moduledir])

PKG_CHECK_MODULES([DEPS], [libcurl >= 7.68 libcrypto jansson])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AC_SEARCH_LIBS([pthread_mutex_consistent], [pthread], [],
               [AC_MSG_ERROR([robust mutexes are required])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
