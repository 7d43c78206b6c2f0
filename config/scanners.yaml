# How the gates' programs are run. `{path}` stands for what is checked. Each writes JSON to standard output.

scanners:
  trivy:
    program: trivy
    # The checks built into Trivy are used, so that a pinned Trivy gives the same findings on merge as in review.
    arguments:
      - config
      - --format=json
      - --misconfig-scanners=terraform
      - --severity=UNKNOWN,LOW,MEDIUM,HIGH,CRITICAL
      - --exit-code=0
      - --quiet=false
      - --skip-check-update
      - --skip-version-check
      - --disable-telemetry
      - "{path}"
    variables_flag: --tf-vars
    # Comments that would hide a finding. They are made harmless in the copy that is scanned.
    ignore_markers: ["trivy:", "tfsec:"]
    # Trivy exits 0 although these say that part of the code went unchecked.
    error_signs: [Error parsing file, Failed to load module, Ignore finding]
    no_rules_for: [hashicorp/local, hashicorp/null, hashicorp/random, hashicorp/time, hashicorp/tls]
  wiz:
    program: wizcli
    arguments: [scan, dir, "{path}", --stdout, json, --types=Terraform, --by-policy-hits=DISABLED]
    credentials: [WIZ_CLIENT_ID, WIZ_CLIENT_SECRET]
    ignore_markers: ["wiz-scan ", "wiz-iac ", "kics-scan "]

# Infracost 0.10. Version 2 reads no plans.
cost:
  program: infracost
  arguments: [diff, --path, "{path}", --format, json]
  credentials: [INFRACOST_API_KEY]
  environment: { INFRACOST_SKIP_UPDATE_CHECK: "true" }
