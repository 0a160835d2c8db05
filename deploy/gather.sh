#!/usr/bin/env bash
# gather.sh BIN ROOT: fills ROOT with the programs, the libraries that they load, and those libraries'
# licences and package records, which image scanners read.
set -euo pipefail
bin=$1
root=$2

install -D --strip --target-directory "$root/usr/bin" "$bin/gibbsd" "$bin/gibbs"
mkdir -p "$root/var/lib/dpkg/status.d"
ldd "$bin/gibbsd" "$bin/gibbs" | grep -oP '\s\K/\S+' | sort -u | while read -r library; do
  install -D "$library" "$root$library"
  real=$(realpath "$library")
  # Debian 12 records some libraries under /lib, which is a link to /usr/lib.
  owner=$(dpkg-query --search "$real" 2>/dev/null || dpkg-query --search "${real#/usr}")
  package=${owner%%:*}
  dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
  install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install -D -m 644 /etc/os-release "$root/etc/os-release"
