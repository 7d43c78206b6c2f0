#!/usr/bin/env bash
# Plans and applies a copy of examples/demo, changes something behind its back, and plans again.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

make_work_folder
# The downloads run beside the build.
"$project/scripts/tools.sh" demo >"$work/tools" &
# rustc is about a tenth faster when its allocator asks for huge pages, which only Linux has.
[[ ! -d /sys/kernel/mm/transparent_hugepage ]] || huge_pages=thp:always,metadata_thp:always
bin=$(MALLOC_CONF=${huge_pages:-} binary demo --profile demo --no-default-features)
wait $!
tools=$(<"$work/tools")
export PATH=$PATH:$tools/bin
if [[ -d $tools/mirror/registry.opentofu.org/hashicorp/random ]]; then
  export TF_CLI_CONFIG_FILE=$tools/terraformrc
fi

cp -R "$project/examples/demo" "$work/demo"
cd "$work/demo"

step() { printf '\n=== %s\n\n' "$*"; }
y-iac() {
  echo "\$ y-iac $*"
  "$bin" "$@"
}

step "1. A stack is one YAML file"
cat stacks/site/resources.yaml

step "2. Plan it, and keep the review"
y-iac plan --out ../review.json

step "3. Apply exactly what was reviewed"
y-iac apply --review ../review.json --auto-approve
printf '\nstacks/site/public/index.html now holds: %s\n' "$(cat stacks/site/public/index.html)"

step "4. Someone deletes that page by hand, and a pull request asks for a longer name"
rm stacks/site/public/index.html
yaml=$(<stacks/site/resources.yaml)
echo "${yaml/length: 2/length: 3}" >stacks/site/resources.yaml
y-iac plan --markdown ../comment.md

step "5. The comment that the pull request would get"
cat ../comment.md
