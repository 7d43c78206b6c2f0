module:
  kubernetes_stack:
    main:
      region: ${var.region}
      prometheus:
        retention_days: ${var.retention_days}
      tempo:
        bucket: ${stack["../storage"].traces_bucket}
        role_arn: ${var.role_prefix}-tempo
        retention_days: ${var.retention_days}
      loki:
        bucket: ${stack["../storage"].logs_bucket}
        role_arn: ${var.role_prefix}-loki
        retention_days: ${var.retention_days}

outputs:
  urls: ${module.kubernetes_stack.main.urls}
