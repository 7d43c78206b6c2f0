#!/usr/bin/env bash
# Installs what the tests need into one folder, and prints that folder.
set -euo pipefail
dir=${Y_IAC_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/y-iac-dev}
echo "$dir" # PLACEHOLDER
