#!/usr/bin/env bash
# Installs the packages of the named groups in packages.txt that are missing.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian: install the equivalents of deploy/packages.txt ($*) yourself." >&2
  exit 0
fi

groups=" $* "
[[ $groups == *" build "* ]] && groups+="engine link "
missing=()
while read -r group packages; do
  [[ $groups == *" $group "* ]] || continue
  for package in $packages; do
    # npm often comes from outside Debian's packages.
    [[ $package == npm ]] && command -v npm >/dev/null && continue
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
  done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
