#!/usr/bin/env bash
# Builds every stage of the Dockerfile without a container registry or a Docker engine, and runs the starter
# workflows in the image. Run it as root on Debian. What the next run can use again stays in target/image.
# PROFILE chooses the cargo profile, and Y_IAC_BIN puts a ready binary in place of the stage that compiles.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

((EUID == 0)) || fail "debootstrap needs root"
if ! command -v buildah >/dev/null || ! command -v debootstrap >/dev/null; then
  apt-get update -qq && apt-get install -y -qq buildah debootstrap
fi
tools=$("$project/scripts/tools.sh")
ready=${Y_IAC_BIN:+$(binary debug)}
cd "$project"
make_work_folder
kept=${CARGO_TARGET_DIR:-$project/target}/image
mkdir -p "$kept"/{compiled,releases}

export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$kept/storage.conf
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/storage"\nrunroot = "%s/run"\n' "$kept" "$kept" >"$CONTAINERS_STORAGE_CONF"

dockerfile=$(sed -n 's/^  image: //p' action.yml)
[[ -f $dockerfile ]] || fail "action.yml names the ready image $dockerfile, so there is nothing to build"

# Prints the default of one of the Dockerfile's build arguments.
default() { sed -n "s/^ARG $1=//p" "$dockerfile"; }

have() { buildah inspect --type image "$1" >/dev/null 2>&1; }

# Makes an image of the folder $work/root.
commit() {
  local container
  container=$(buildah from scratch)
  buildah copy --quiet "$container" "$work/root" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet --rm "$container" "$1" >/dev/null
  rm -rf "${work:?}/root"
}

debian() {
  echo "Making a Debian $1 system"
  debootstrap --variant=minbase "${@:2}" "$1" "$work/root" >"$work/log" || fail "$(tail "$work/log")"
  rm -f "$work"/root/var/cache/apt/archives/*.deb
}

base=$(default BASE)
if ! have "localhost/$base"; then
  suite=${base#*:}
  debian "${suite%-slim}"
  commit "localhost/$base"
fi
# Debian 12's buildah takes a stage for unused if only a build argument's default names it.
build=(--build-arg "BASE=localhost/$base" --build-arg "TOOLS=$(default TOOLS)")

if [[ -n $ready ]]; then
  install -D "$ready" "$work/root/out/y-iac"
  commit localhost/ready
  build+=(--build-arg BINARY=localhost/ready --build-arg "RUST=localhost/$base")
else
  rust=$(default RUST)
  if ! have "localhost/$rust"; then
    debian "${rust##*-}" --include=gcc,libc6-dev
    cp -R "$(rustc --print sysroot)"/{bin,lib} "$work/root/usr/local/"
    mkdir -p "$work/root/root/.cargo"
    echo "net.offline = true" >"$work/root/root/.cargo/config.toml"
    commit "localhost/$rust"
  fi
  cargo fetch --quiet --locked
  build+=(--build-arg "BINARY=$(default BINARY)" --build-arg "RUST=localhost/$rust" --build-arg "PROFILE=${PROFILE:-$(default PROFILE)}")
  build+=(--volume "${CARGO_HOME:-$HOME/.cargo}/registry:/root/.cargo/registry:ro" --volume "$kept/compiled:/source/target")
fi

# Lays out a pinned program as its maker releases it: the repository, the version, the file and the list of sums.
release() {
  local folder=$kept/releases/$1/releases/download/v$2 program=${3%%_*}
  [[ ! -s $folder/$4 ]] || return 0
  mkdir -p "$folder"
  case $3 in
    *.zip) python3 -m zipfile --create "$folder/$3" "$tools/bin/$program" ;;
    *.tar.gz) tar --create --dereference --directory "$tools/bin" "$program" | gzip --fast >"$folder/$3" ;;
    *) cp "$tools/bin/$program" "$folder/$3" ;;
  esac
  (cd "$folder" && sha256sum "$3" >"$4")
}

arch=$(dpkg --print-architecture) machine=64bit
[[ $arch != arm64 ]] || machine=ARM64
# The tests' engine may be an earlier patch release than the Dockerfile's.
tofu=$(sed 's/.*=//' "$tools/pins/tofu") trivy=$(default TRIVY_VERSION)
release opentofu/opentofu "$tofu" "tofu_${tofu}_linux_$arch.zip" "tofu_${tofu}_SHA256SUMS"
release gruntwork-io/terragrunt "$(default TERRAGRUNT_VERSION)" "terragrunt_linux_$arch" SHA256SUMS
release aquasecurity/trivy "$trivy" "trivy_${trivy}_Linux-$machine.tar.gz" "trivy_${trivy}_checksums.txt"

exec 3< <(exec python3 -u -m http.server --bind 127.0.0.1 --directory "$kept/releases" 0)
server=$!
trap 'kill "$server"; rm -rf "$work"' EXIT
read -r _ _ _ _ _ port _ <&3

build+=(--build-arg "DOWNLOAD_URL=http://127.0.0.1:$port" --build-arg "TOFU_VERSION=$tofu" --build-arg Y_IAC_REPOSITORY=acme/y-iac)
buildah build --format docker --pull-never --file "$dockerfile" --tag localhost/y-iac "${build[@]}" .
buildah rm --all >/dev/null
buildah rmi --prune >/dev/null

Y_IAC_TEST_IMAGE=localhost/y-iac cargo test --locked --test e2e ship::image -- --ignored --test-threads 1
