variable "bucket" {
  description = "The archive's bucket. S3 has one lifecycle configuration for a bucket, and this replaces any other."
  type        = string
}

variable "prefix" {
  description = "The path in `audit.url` after the bucket or container."
  type        = string
  default     = ""
}

variable "retention_days" {
  description = "How long each part of the archive is kept."
  type = object({
    production = optional(number, 2192)
    standard   = optional(number, 366)
    plans      = optional(number, 7)
  })
  default = {}
}
