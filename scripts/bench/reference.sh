# shellcheck shell=bash disable=SC2154
# The parts of bench.sh that plan and apply examples/aws-30 against moto.

generated=.y-iac/stacks/shop
resources=stacks/shop/resources.yaml
# What Y-IaC gives the engine, so the peers get it too.
go_settings=(GOGC=400 GOMEMLIMIT=1536MiB)
latency=0 copies=1

start_moto() {
  [[ ${moto_latency:-} != "$latency" ]] || return 0
  [[ -z ${moto_pid:-} ]] || { kill "$moto_pid" && wait "$moto_pid"; } || true
  "$(dirname "$(readlink -f "$(command -v moto_server)")")/python" "$project/scripts/bench/slow_moto.py" \
    "${AWS_ENDPOINT_URL##*:}" "$latency" >/dev/null 2>&1 &
  moto_pid=$! moto_latency=$latency
  trap 'jobs -p | xargs -r kill' EXIT
}

# An empty cloud, and as the current folder a fresh copy of the reference stack with each entry `copies` times.
reference() {
  start_moto
  curl -fsS --retry 30 --retry-connrefused --retry-delay 1 -X POST "$AWS_ENDPOINT_URL/moto-api/reset" >/dev/null 2>&1
  curl -fsS -X PUT "$AWS_ENDPOINT_URL/state" >/dev/null
  cd "$(mktemp -d -p "$BENCH_WORK")" || exit
  cp -R "$project/examples/aws-30/." .
  ((copies == 1)) || sed -E 's/\b(orders|billing|search)\b/&<copy>/g' "$project/examples/aws-30/$resources" | awk -v copies="$copies" '
    function repeat() { for (n = 1; n <= copies; n++) { own = body; gsub(/<copy>/, n, own); printf "%s", own }; body = "" }
    /^[a-z]/ { repeat(); print; next }
    /^ / { body = body $0 "\n" }
    END { repeat() }' >"$resources"
}

# The same resources as one root module on the same backend, in the folder `root`.
one_root() {
  reference
  y-iac generate >/dev/null 2>&1
  mkdir root
  cp "$generated"/preview/*.tf root
  rm -r root/probes.tf stacks .y-iac
  echo 'roots: [root]' >>config.yaml
  printf 'terraform {\n  backend "s3" {\n    bucket = "state"\n    key = "root"\n    region = "us-east-1"\n    use_path_style = true\n  }\n}\n' >root/backend.tf
}

# Prints, twice a second, the kilobytes of all the benchmark's processes but moto.
# `time` would miss a provider, which is the child of its keeper.
watch_memory() {
  while sleep 0.5; do
    grep -lsxzF "HOME=$HOME" /proc/[0-9]*/environ | grep -v "^/proc/$moto_pid/" | sed 's/environ$/status/' |
      xargs grep -hs ^VmRSS | awk '{ sum += $2 } END { print sum }' || true
  done
}

# Times a command from an empty cache, and adds its seconds to those of a name.
declare -A samples
sample() {
  local name=$1
  shift
  rm -rf "$HOME/.cache" root/.terraform root/.terraform.lock.hcl
  if [[ -n ${with_memory:-} ]]; then
    watch_memory >"$BENCH_WORK/memory" &
    local watcher=$!
    timed "$@"
    kill "$watcher"
    samples[$name memory]+="$(sort -n "$BENCH_WORK/memory" | tail -n 1) "
  else
    timed "$@"
  fi
  samples[$name]+="$seconds "
}

sample_engine() { sample "$1" env -C root "${go_settings[@]}" sh -c "tofu init && $2"; }

median() { tr ' ' '\n' <<<"${samples[$1]}" | grep . | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

our_round() { # the program, and the prefix of its names
  reference
  sample "$2first" "$1" apply --auto-approve
  sample "$2plan" "$1" plan --detailed-exitcode
  sed -i '0,/retention_in_days: 30/s//retention_in_days: 60/' "$resources"
  timed "$1" plan --out review.json
  sample "$2change" "$1" apply --auto-approve --review review.json
}

one_roots_round() {
  one_root
  sample_engine "root first" 'tofu apply -auto-approve'
  sample_engine "root plan" 'tofu plan -detailed-exitcode -out=plan && tofu show -json plan && rm plan'
  sample existing y-iac plan --detailed-exitcode
  sed -i -E '0,/(retention_in_days += )30/s//\160/' root/*.tf
  sample_engine "root change" 'tofu apply -auto-approve'
  grep -q '1 changed' "$BENCH_WORK/log"
}

beside_one_root() { # what sets these rows apart
  samples=()
  for _ in $(seq "${BENCH_ROUNDS:-3}"); do
    our_round y-iac ''
    one_roots_round
  done
  row "Plan$1" "$(median plan)" "One root: init, plan and show" "$(median 'root plan')"
  row "Plan of that root as existing code$1" "$(median existing)" "The same" "$(median 'root plan')"
  row "Checked apply of a one-line change$1" "$(median change)" "One root: init and apply" "$(median 'root change')"
  row "First apply$1" "$(median first)" "The same" "$(median 'root first')"
}

bench_root() { beside_one_root ''; }

bench_latency() {
  local latency=100
  beside_one_root ', 100 ms a request'
}

bench_size() {
  local copies name with_memory=yes
  samples=()
  for copies in 1 10; do
    our_round y-iac "$copies "
  done
  for name in plan change first; do
    row "$name, 900 resources" "$(median "10 $name")" "90 resources" "$(median "1 $name")"
  done
  for name in plan first; do
    echo "| Memory of all processes in $name, 900 resources | $(($(median "10 $name memory") / 1024)) MB | 90 resources | $(($(median "1 $name memory") / 1024)) MB | |"
  done
}

bench_release() {
  samples=()
  our_round y-iac ''
  our_round "${Y_IAC_BASELINE:?must name an earlier build of y-iac}" 'earlier '
  row "First apply" "$(median first)" "The earlier build" "$(median 'earlier first')"
  row "Checked apply of a one-line change" "$(median change)" "The same" "$(median 'earlier change')"
}

sample_terragrunt() { # the name, flags, then `--` and the command
  y-iac generate >/dev/null 2>&1
  # Its shared plugin cache is not safe side by side, and the mirror makes it needless.
  sample "$1" env "${go_settings[@]}" terragrunt stack run --working-dir "$generated" --non-interactive \
    --no-auto-provider-cache-dir --parallelism 4 "${@:2}"
}

bench_terragrunt() {
  samples=()
  our_round y-iac ''
  reference
  sample_terragrunt "peer first" -- apply
  sample_terragrunt "peer plan" --out-dir "$BENCH_WORK/plans" --json-out-dir "$BENCH_WORK/json" -- plan -detailed-exitcode
  sed -i '0,/retention_in_days: 30/s//retention_in_days: 60/' "$resources"
  sample_terragrunt "peer change" --filter aws_cloudwatch_log_group -- apply
  grep -q '1 changed' "$BENCH_WORK/log"
  row "Plan" "$(median plan)" "terragrunt stack run plan, with JSON" "$(median 'peer plan')"
  row "Checked apply of a one-line change" "$(median change)" "terragrunt stack run apply, for that unit" "$(median 'peer change')"
  row "First apply" "$(median first)" "terragrunt stack run apply" "$(median 'peer first')"
}
