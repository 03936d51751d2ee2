#!/bin/sh
# Installs those of the named programs that are missing, through the system's package manager.
set -eu

present() { command -v "$1" >/dev/null 2>&1; }

has_module() { find /usr/lib*/ /usr/local/lib*/ -maxdepth 4 -path "*/kamailio/modules/$1.so" | grep -q .; }

has() {
  case $1 in
    redis) present redis-server && present redis-cli ;;
    postgresql) present initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    nginx | pgbouncer) present "$1" || [ -x "/usr/sbin/$1" ] ;;
    chromium) present chromium || present chromium-browser || present google-chrome ;;
    prometheus) present prometheus && present promtool ;;
    mosquitto) present mosquitto_passwd ;;  # the broker itself may be in /usr/sbin
    kamailio) has_module http_client && has_module jansson ;;
    *) present "$1" ;;
  esac
}

missing=
for name in "$@"; do has "$name" || missing="$missing $name"; done
[ -n "$missing" ] || exit 0

echo "Installing with the system's package manager:$missing"
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
# shellcheck disable=SC2046,SC2086  # the list is meant to split
if present apt-get; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    $(echo "$missing" | sed 's/redis/redis-server/; s/chromium/chromium fonts-dejavu-core/
      s/kamailio/& &-utils-modules &-extra-modules/; s/sipp/sip-tester/; s/nginx/nginx-light/')
elif present dnf; then
  $sudo dnf install -y $(echo "$missing" | sed 's/postgresql/postgresql-server/')
elif present brew; then
  brew install $missing
fi

for name in $missing; do
  has "$name" || { echo "Install $name and put it on PATH, then run this again." >&2; exit 1; }
done
