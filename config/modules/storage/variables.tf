variable "name" {
  description = "The bucket's name. By default S3 makes one up."
  type        = string
  default     = null
}

variable "retention_days" {
  description = "Objects are deleted at this age. Keep it above the retention of Tempo or Loki."
  type        = number
  default     = 35
}

variable "tiers" {
  description = "The ages in days at which objects move to cheaper classes. A move at or past the retention is left out."
  type = object({
    infrequent_access = optional(number, 30)
    archive           = optional(number, 90)
  })
  default = {}

  validation {
    condition     = var.tiers.infrequent_access >= 30 && var.tiers.archive >= var.tiers.infrequent_access + 30
    error_message = "S3 keeps an object for at least 30 days before infrequent access, and 30 days in it."
  }
}

variable "encryption" {
  description = "The KMS key to encrypt with. By default the module makes one."
  type        = object({ kms_key_arn = string })
  default     = null
}

variable "force_destroy" {
  description = "Whether destroying the bucket also deletes its objects."
  type        = bool
  default     = false
}

variable "tags" {
  description = "Tags of the bucket and its key."
  type        = map(string)
  default     = {}
}
