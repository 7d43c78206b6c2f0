environment: dev
retention_days: 7
grafana_url: https://grafana.dev.example.com
role_prefix: arn:aws:iam::111111111111:role/observability
pagerduty_key: null
