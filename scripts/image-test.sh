#!/usr/bin/env bash
# Builds the image without a container registry or a Docker engine, and runs the main job in it.
# The base comes from debootstrap, and the binary and the tools from this machine. Run it as root on Debian 12.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

((EUID == 0)) || fail "debootstrap needs root"
if ! command -v buildah >/dev/null || ! command -v debootstrap >/dev/null; then
  apt-get update -qq && apt-get install -y -qq buildah debootstrap
fi
bin=$(binary)
tools=$("$project/scripts/tools.sh" image)
make_work_folder

export BUILDAH_ISOLATION=chroot
buildah() { command buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run" "$@"; }

# Makes an image of a folder.
image() {
  local container
  container=$(buildah from scratch)
  buildah copy --quiet "$container" "$work/$1" /
  buildah commit --quiet --rm "$container" "localhost/$1" >/dev/null
  rm -rf "${work:?}/$1"
}

echo "Making the base image"
debootstrap --variant=minbase bookworm "$work/base" >"$work/debootstrap.log" || fail "$(tail "$work/debootstrap.log")"
image base
mkdir -p "$work/ready/out"
cp -L "$tools"/bin/{tofu,terragrunt,trivy} "$work/ready/out/"
cp "$bin" "$work/ready/out/y-iac"
image ready

buildah build --pull-never --tag localhost/y-iac --build-arg BASE=localhost/base --build-arg RUST=localhost/base \
  --build-arg BINARY=localhost/ready --build-arg TOOLS=localhost/ready "$project"

start=$(buildah inspect --type image --format '{{.OCIv1.Config.Entrypoint}} {{.OCIv1.Config.Cmd}}' localhost/y-iac)
[[ $start == '[/usr/local/bin/y-iac] [action]' ]] || fail "the image starts with $start"
container=$(buildah from --pull-never localhost/y-iac)
buildah run --volume "$project/scripts:/scripts:ro" "$container" -- /scripts/main-job.sh
