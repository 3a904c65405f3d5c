# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing on Debian 12, and builds.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# configure refuses to build elsewhere once it has been run in the checkout itself.
[[ ! -e $CHECKOUT/config.status ]] || MXH_BUILD=${MXH_BUILD:-$CHECKOUT}
MXH_BUILD=$(realpath -m "${MXH_BUILD:-$CHECKOUT/build}")
export MXH_BUILD
export PYTHONDONTWRITEBYTECODE=1

# Debian's own: another python3 on PATH would miss the modules that apt installs.
export PYTHON=/usr/bin/python3

SERVICE_POLICY=/usr/sbin/policy-rc.d

BUILD_PACKAGES=(
    build-essential autoconf automake libtool pkg-config apache2-bin apache2-dev
    libaprutil1-dbd-mysql libaprutil1-dbd-sqlite3 libcurl4-openssl-dev libssl-dev libjansson-dev
)
DEMO_PACKAGES=("${BUILD_PACKAGES[@]}" curl php8.2-fpm php8.2-sqlite3 python3 python3-pymysql)
# shellcheck disable=SC2034 # for the scripts that source this file
TEST_PACKAGES=(
    "${DEMO_PACKAGES[@]}" libcmocka-dev libapache2-mod-php8.2 libapache2-mpm-itk
    mariadb-client-core mariadb-server-core memcached openssl php8.2-cli php8.2-mysql
    fail2ban groff-base nginx nodejs prometheus python3-pytest python3-pytest-xdist
)

say() {
    printf '%s\n' "$*" >&2
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    if ((status != 0)); then
        say "$output"
        say "Failed: $*"
    fi
    return "$status"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ ^installed ]]
}

# Runs a command while Debian's service policy forbids packages to start anything.
without_starting_services() (
    if [[ -e $SERVICE_POLICY ]]; then
        local verdict=0
        "$SERVICE_POLICY" memcached start &>/dev/null || verdict=$?
        if ((verdict == 101)); then
            "$@"
            exit
        fi
        as_root mv "$SERVICE_POLICY" "$SERVICE_POLICY.saved"
        trap 'as_root mv "$SERVICE_POLICY.saved" "$SERVICE_POLICY"' EXIT
    else
        trap 'as_root rm -f "$SERVICE_POLICY"' EXIT
    fi
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$SERVICE_POLICY" >/dev/null
    as_root chmod 755 "$SERVICE_POLICY"
    "$@"
)

# These packages have no form without a service, and would start it at the next boot.
disable_new_services() {
    local package
    command -v systemctl >/dev/null || return 0
    for package in "$@"; do
        case $package in
        fail2ban | memcached | nginx | php*-fpm | prometheus | varnish)
            quietly as_root systemctl disable "$package" || true
            ;;
        esac
    done
}

install_packages() {
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    say "Installing ${missing[*]}"
    quietly as_root apt-get update
    without_starting_services quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
    disable_new_services "${missing[@]}"
}

# Builds in $MXH_BUILD. Arguments go to configure, which they force to run again.
# shellcheck disable=SC2120
build() {
    say "Building in $MXH_BUILD"
    if [[ ! -x $CHECKOUT/configure ]]; then
        quietly autoreconf -i "$CHECKOUT"
    fi
    mkdir -p "$MXH_BUILD"
    if (($# > 0)) || [[ ! -e $MXH_BUILD/Makefile ]]; then
        quietly env --chdir="$MXH_BUILD" "$CHECKOUT/configure" "$@"
    elif [[ /var/lib/dpkg/status -nt $MXH_BUILD/config.status ]]; then
        # A package installed since, such as cmocka, may change what configure finds.
        quietly env --chdir="$MXH_BUILD" ./config.status --recheck
    fi
    quietly make -C "$MXH_BUILD" -j"$(nproc)"
}
