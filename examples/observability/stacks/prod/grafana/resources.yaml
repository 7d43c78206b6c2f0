module:
  grafana_provisioning:
    main:
      environment: ${var.environment}
      urls: ${stack["../cluster"].urls}
      runbook_url: ${var.runbook_url}
      slack_webhook_url: ${secret.ALERTS_SLACK_URL}
      pagerduty_integration_key: ${var.pagerduty_key}
