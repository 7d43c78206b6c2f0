# The bucket for `audit: { url: s3://acme-audit/iac }`.
aws_s3_bucket:
  audit:
    bucket: acme-audit
    lifecycle: { prevent_destroy: true }

aws_s3_bucket_public_access_block:
  audit:
    bucket: ${aws_s3_bucket.audit.id}
    block_public_acls: true
    block_public_policy: true
    ignore_public_acls: true
    restrict_public_buckets: true

module:
  audit_archive:
    rules: { bucket: "${aws_s3_bucket.audit.id}", prefix: iac }
