#!/usr/bin/env bash
# denoise.sh ADDRESS INPUT OUTPUT.png: a small job with grpcurl, which learns the API by reflection.
set -euo pipefail

reply=$(printf '{"job": {"denoise": {"image": {"data": "%s"}}, "outputs": [{"format": "FORMAT_PNG"}]}}' \
  "$(base64 --wrap=0 "$2")" | grpcurl -plaintext -d @ "$1" gibbs.v1.GibbsService/Process)
jq --raw-output '.outputs[0].data' <<<"$reply" | base64 --decode >"$3"
jq --raw-output '"sigma \(.summary.restoration.sigma)"' <<<"$reply"
