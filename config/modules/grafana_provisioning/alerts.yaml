# Rule groups by name. Severities 1 and 2 page; each `expr` returns a series only while something is wrong.
workload-errors:
  folder: workload
  interval_seconds: 60
  rules:
    - name: 5xx over 5%
      summary: More than 5% of a service's requests end in a 5xx status.
      severity: 2
      pending: 5m
      runbook: workload-errors.md
      expr: >-
        sum by (job) (rate(http_server_request_duration_seconds_count{http_response_status_code=~"5.."}[5m]))
        / sum by (job) (rate(http_server_request_duration_seconds_count[5m])) > 0.05

platform-health:
  folder: platform
  interval_seconds: 300
  rules:
    - name: One cause fails several consumers
      summary: The same failure has hit several consumers in a day. The fleet report names the ref to pin back to.
      severity: 2
      pending: 0s
      runbook: bad-release.md
      expr: last_over_time(y_iac_platform_alarms[1d]) > 0
    - name: Canary failed
      summary: The health plan fails against the latest release.
      severity: 2
      pending: 0s
      runbook: bad-release.md
      expr: last_over_time(y_iac_canary_success[1d]) == 0
    - name: Fleet metrics are missing
      summary: No fleet metrics have come for a day, so the other platform alerts are blind.
      severity: 3
      pending: 1h
      runbook: rebuild-observability.md
      expr: absent_over_time(y_iac_fleet_collected_timestamp_seconds[1d])

platform-slos:
  folder: platform
  interval_seconds: 300
  rules:
    - name: "SLO: platform-caused plan failures"
      summary: Too many plans fail for a reason that is the platform's.
      severity: 3
      pending: 1h
      runbook: bad-release.md
      expr: last_over_time(y_iac_slo_met{slo="platform_failures"}[1d]) == 0
    - name: "SLO: clean after apply"
      summary: Too many stacks still show changes after their apply.
      severity: 3
      pending: 1h
      runbook: drift-ticket.md
      expr: last_over_time(y_iac_slo_met{slo="clean_after_apply"}[1d]) == 0
    - name: "SLO: age of drift tickets"
      summary: Drift tickets stay open for too long.
      severity: 4
      pending: 1h
      runbook: drift-ticket.md
      expr: last_over_time(y_iac_slo_met{slo="ticket_age"}[1d]) == 0
    - name: "SLO: plan time"
      summary: Plans take too long.
      severity: 4
      pending: 1h
      runbook: bad-release.md
      expr: last_over_time(y_iac_slo_met{slo="plan_time"}[1d]) == 0
    - name: "SLO: time to a pin-back"
      summary: Consumers took too long to get off a bad release.
      severity: 3
      pending: 1h
      runbook: bad-release.md
      expr: last_over_time(y_iac_slo_met{slo="pin_back"}[1d]) == 0
