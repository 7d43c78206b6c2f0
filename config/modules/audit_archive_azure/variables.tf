variable "storage_account_id" {
  description = "The archive's storage account. Azure has one management policy for an account, and this is it."
  type        = string
}

variable "container" {
  description = "The archive's container."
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
