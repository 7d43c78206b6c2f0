#!/usr/bin/env bash
# Installs y-iac from a package and from a git URL, and runs the main job with each, outside the checkout.
# Arguments go to `cargo install`. Both installs are of the last commit.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

tools=$("$project/scripts/tools.sh" image)
make_work_folder
# One folder for both, so that the dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target}
cd "$work"

git clone --quiet "$project" clone
(cd clone && CARGO_TARGET_DIR=$work/packed cargo package --quiet --locked --no-verify)
tar -xzf packed/package/y-iac-*.crate
cargo install --locked --root from-package --path y-iac-* "$@"
cargo install --locked --root from-git --git "file://$work/clone" "$@" y-iac

# Nothing may be read from where it was built.
rm -rf clone packed y-iac-*
for root in from-package from-git; do
  PATH=$work/$root/bin:$tools/bin:$PATH "$project/scripts/main-job.sh"
done
