# Dev and prod have the same three stacks. All that differs is in their common_vars.yaml.
backend: { type: s3, bucket: acme-state, prefix: acme/observability, region: eu-west-1 }
audit: { url: "s3://acme-audit/iac" }
environment: ${var.environment}
providers:
  aws:
    config: { region: "${var.region}" }
