#!/usr/bin/env bash
# unpack-arm64.sh FOLDER: unpacks the Arm64 builds of the engine's libraries there, from this
# machine's package sources, and installs nothing.
set -euo pipefail
root=$(realpath --canonicalize-missing "$1")
state=$root.apt
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o "Dir::State=$state"
  -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=true
  -o APT::Sandbox::User="$(id -un)")
mapfile -t packages < <(awk '$1 == "engine" { for (i = 2; i <= NF; i++) print $i }' \
  "$(dirname "$0")/packages.txt")
apt-get "${options[@]}" update
apt-get "${options[@]}" install --yes --download-only --no-install-recommends \
  "${packages[@]}" libstb-dev libgmock-dev libboost-dev

rm -rf "$root.new"
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root.new"; done
# An absolute link would lead out of the folder.
find "$root.new" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln --symbolic --force --no-dereference "$root$(readlink "$link")" "$link"
done
mv "$root.new" "$root"
rm -r "$state"
