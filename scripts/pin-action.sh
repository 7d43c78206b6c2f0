#!/usr/bin/env bash
# Makes an action.yml name a published image by its digest, so that no consumer compiles it.
# Usage: pin-action.sh FILE NAME@sha256:DIGEST
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

(($# == 2)) || fail "usage: $0 FILE NAME@sha256:DIGEST"
[[ $2 =~ ^[a-z0-9./_-]+@sha256:[0-9a-f]{64}$ ]] || fail "$2 does not name an image by its digest"
[[ $(grep -c '^  image: ' "$1") == 1 ]] || fail "$1 must have exactly one \`image:\` line"
pinned=$(sed "s|^  image: .*|  image: docker://$2|" "$1")
echo "$pinned" >"$1"
