module:
  storage:
    traces:
      name: acme-${var.environment}-traces
      retention_days: ${var.retention_days + 5}
    logs:
      name: acme-${var.environment}-logs
      retention_days: ${var.retention_days + 5}

outputs:
  traces_bucket: ${module.storage.traces.bucket}
  logs_bucket: ${module.storage.logs.bucket}
