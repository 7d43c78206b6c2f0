terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "this" {
  bucket = var.bucket

  dynamic "rule" {
    for_each = var.retention_days

    content {
      id     = "y-iac-${rule.key}"
      status = "Enabled"

      filter {
        prefix = trimprefix("${trim(var.prefix, "/")}/${rule.key}/", "/")
      }

      expiration {
        days = rule.value
      }

      # In a versioned bucket, evidence that someone deleted stays for its whole term.
      noncurrent_version_expiration {
        noncurrent_days = rule.value
      }
    }
  }
}
