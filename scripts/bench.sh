#!/usr/bin/env bash
# Times Y-IaC beside its peers in one run, on loopback.
# Usage: bench.sh [root] [size] [terragrunt] [latency] [scale] [includes] [report] [drift] [limits]
# The part `release` compares applies with those of an earlier build, which Y_IAC_BASELINE names.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ -z ${BENCH_WORK:-} ]]; then
  tools=$("$project/scripts/tools.sh")
  make_work_folder
  mkdir "$work/bin"
  ln -s "$(binary debug)" "$work/bin/y-iac"
  moto=http://127.0.0.1:${BENCH_PORT:-45872}
  offline BENCH_WORK="$work" BENCH_ROUNDS="${BENCH_ROUNDS:-}" Y_IAC_BASELINE="${Y_IAC_BASELINE:+$(realpath "$Y_IAC_BASELINE")}" \
    PATH="$work/bin:$tools/bin:/usr/local/bin:/usr/bin:/bin" \
    TF_CLI_CONFIG_FILE="$tools/terraformrc" GOOGLE_OAUTH_ACCESS_TOKEN=made-up-google-token \
    AWS_ACCESS_KEY_ID=made-up-key-id AWS_SECRET_ACCESS_KEY=made-up-aws-secret AWS_REGION=us-east-1 \
    AWS_ENDPOINT_URL="$moto" HTTP_PROXY="$moto" AWS_ENDPOINT_URL_S3_CONTROL=http://s3-control.test \
    bash "$project/scripts/bench.sh" "$@"
  exit
fi

cd "$BENCH_WORK"
# shellcheck source=scripts/bench/reference.sh
source "$project/scripts/bench/reference.sh"

# Runs a command, and sets `seconds`, `cpu` (with its children) and `kilobytes` (the largest process).
timed() {
  /usr/bin/time -o "$BENCH_WORK/time" -f '%e %U %S %M' "$@" >"$BENCH_WORK/log" 2>&1 || {
    tail -n 40 "$BENCH_WORK/log" >&2
    echo "failed: $*" >&2
    exit 1
  }
  read -r seconds cpu kilobytes < <(awk '{ print $1, $2 + $3, $4 }' "$BENCH_WORK/time")
}

row() { # work, our seconds, peer, its seconds
  awk -v work="$1" -v ours="$2" -v peer="$3" -v theirs="$4" \
    'BEGIN { printf "| %s | %.2f s | %s | %.2f s | %.2f |\n", work, ours, peer, theirs, ours / theirs }'
}

# A new repository of stacks as the current folder.
repository() { # stacks, entries in each
  cd "$(mktemp -d -p "$BENCH_WORK")"
  echo 'backend: { type: local, path: ../state }' >config.yaml
  echo 'team: shop' >common_vars.yaml
  local stack entries
  entries=$(seq "$2" | awk '{ print "  pet" $1 ":\n    prefix: ${var.team}-" ($1 > 1 ? "${random_pet.pet" int($1 / 2) ".id}" : "first") }')
  for stack in $(seq "$1"); do
    mkdir -p "stacks/s$stack"
    printf 'random_pet:\n%s\n' "$entries" >"stacks/s$stack/resources.yaml"
  done
}

bench_scale() {
  local stacks changed=() validate=()
  for stacks in 100 1000; do
    repository "$stacks" 100
    git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.test commit -qm base
    echo 'team: store' >common_vars.yaml
    timed y-iac validate stacks/s1
    timed y-iac changed --base HEAD
    changed+=("$seconds")
    timed y-iac validate
    validate+=("$seconds")
  done
  row "changed, 1,000 stacks of 100 resources" "${changed[1]}" "100 stacks" "${changed[0]}"
  row "validate, 1,000 stacks of 100 resources" "${validate[1]}" "100 stacks" "${validate[0]}"
}

# The same 1,000 stacks, once written out and once as a file that each of them includes.
bench_includes() {
  local layout changed=() validate=()
  for layout in copies includes; do
    repository 1000 100
    if [[ $layout == includes ]]; then
      cp stacks/s1/resources.yaml shared.yaml
      echo 'include: [/shared.yaml]' | tee stacks/*/resources.yaml >/dev/null
    fi
    git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.test commit -qm base
    echo 'team: store' >common_vars.yaml
    timed y-iac validate stacks/s1
    timed y-iac changed --base HEAD
    changed+=("$seconds")
    timed y-iac validate
    validate+=("$seconds")
  done
  row "changed, 1,000 stacks with an include" "${changed[1]}" "The same stacks, written out" "${changed[0]}"
  row "validate, 1,000 stacks with an include" "${validate[1]}" "The same" "${validate[0]}"
}

bench_report() {
  cd "$(mktemp -d -p "$BENCH_WORK")"
  seq 10000 | awk '{ print "resource \"local_file\" \"f" $1 "\" {\n filename = \"out/" $1 "\"\n content = \"file " $1 "\"\n}" }' >main.tf
  timed sh -c 'tofu init && tofu plan -out=plan >/dev/null && tofu show -json plan >plan.json'
  timed y-iac report plan.json
  local ours=$seconds times=$((kilobytes * 10240 / $(wc -c <plan.json)))
  timed jq . plan.json
  row "report of 10,000 resources (memory $((times / 10)).$((times % 10)) times the file)" "$ours" "jq ." "$seconds"
}

bench_drift() {
  repository 100 3
  echo 'gates: { scanner: { mode: off } }' >>config.yaml
  y-iac drift >/dev/null 2>&1 &
  local scan=$! peak=0 now
  # `time` would report the engines' memory.
  while now=$(awk '/^VmHWM/ { print $2 }' "/proc/$scan/status" 2>/dev/null) && [[ -n $now ]]; do
    peak=$now
    sleep 0.2
  done
  wait "$scan"
  timed y-iac drift
  local ours=$seconds busy
  busy=$(awk -v cpu="$cpu" -v seconds="$seconds" 'BEGIN { printf "%.1f", cpu / seconds }')
  timed y-iac drift --parallelism 1
  row "Drift scan of 100 small stacks ($busy cores busy, $((peak / 1024)) MB)" "$ours" "One after another" "$seconds"
}

# Each stack would fill the machine if it were read to its end.
bench_limits() {
  repository 1 1
  mkdir aliases variables large
  seq 60 | awk '{ print "_" $1 ": &a" $1 ($1 > 1 ? " [*a" $1 - 1 ", *a" $1 - 1 "]" : " x") }' >aliases/resources.yaml
  seq 60 | awk '{ print "v" $1 ": " ($1 > 1 ? "${var.v" $1 - 1 "}${var.v" $1 - 1 "}" : "x") }
    END { print "outputs:\n  a: ${var.v60}" }' >variables/resources.yaml
  truncate -s 64G large/resources.yaml
  timed bash -c 'ulimit -d 262144; y-iac validate aliases variables large | grep -c "^error: .* the limit of" | grep -x 3'
  echo "| Refusing three stacks past the limits, under a cap of 256 MB ($((kilobytes / 1024)) MB) | $seconds s | | | |"
}

echo "| Work | Y-IaC | Beside | Its time | Y-IaC's time / its time |"
echo "|---|---|---|---|---|"
# The parts with one round follow `root`, so that they meet a moto that has loaded its services.
(($#)) || set -- root size terragrunt latency scale includes report drift limits
for part; do
  "bench_$part"
done
