environment: prod
retention_days: 120
grafana_url: https://grafana.prod.example.com
role_prefix: arn:aws:iam::222222222222:role/observability
pagerduty_key: ${secret.PAGERDUTY_KEY}
