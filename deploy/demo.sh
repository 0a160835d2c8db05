#!/usr/bin/env bash
# demo.sh BIN OUT [IMAGE]: denoises and labels a picture through a real server.
set -euo pipefail
bin=$1
out=$2
# Public domain, by NASA.
image=${3:-/usr/lib/python3/dist-packages/skimage/data/astronaut.png}

mkdir -p "$out"
: >"$out/gibbsd.log"
"$bin/gibbsd" --listen=127.0.0.1:0 --metrics=127.0.0.1:0 2>>"$out/gibbsd.log" &
server=$!
trap 'kill "$server" 2>/dev/null; wait' EXIT
until address=$(grep -oP '"address":"\K[^"]+' "$out/gibbsd.log"); do
  kill -0 "$server" 2>/dev/null || { cat "$out/gibbsd.log" >&2; exit 1; }
  sleep 0.05
done

run() {
  printf '\n$ gibbs %s\n' "$*"
  "$bin/gibbs" "$@"
}
run denoise "$image" --server "$address" -o "$out/denoised.png"
run label "$image" --classes 5 --server "$address" -o "$out/labels.png" --overlay "$out/overlay.png"
printf '\nThe results are in %s: denoised.png, labels.png and overlay.png.\n' "$out"
