# shellcheck shell=bash
# What the scripts share.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "error: $*" >&2
  exit 1
}

# Sets `work` to a new folder that goes when the script ends.
make_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}

# Prints the path of the binary: Y_IAC_BIN, else a fresh build.
binary() { # its folder in target/, and flags for cargo
  local path=${Y_IAC_BIN:-}
  if [[ -z $path ]]; then
    (cd "$project" && cargo build --locked "${@:2}" >&2) || fail "the build failed"
    path=${CARGO_TARGET_DIR:-$project/target}/$1/y-iac
  fi
  [[ -x $path ]] || fail "$path is not a program"
  echo "$(cd "$(dirname "$path")" && pwd)/$(basename "$path")"
}

# Runs a command in a cleared environment from which no tool can call home or probe for cloud metadata.
# Arguments such as NAME=value may come first.
offline() {
  env -i PATH="$PATH" HOME="$work" LANG=C.UTF-8 CHECKPOINT_DISABLE=1 AWS_EC2_METADATA_DISABLED=true \
    ARM_USE_MSI=false ARM_USE_CLI=false ACT_DISABLE_VERSION_CHECK=1 \
    HTTPS_PROXY=http://127.0.0.1:9 HTTP_PROXY=http://127.0.0.1:9 NO_PROXY=127.0.0.1,localhost "$@"
}
