backend: { type: s3, bucket: acme-state, prefix: acme/aws, region: eu-west-1 }
providers:
  aws:
    config:
      region: eu-west-1
      default_tags: { tags: { managed-by: y-iac } }
