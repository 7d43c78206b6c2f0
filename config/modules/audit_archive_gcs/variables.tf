variable "bucket" {
  description = "The bucket to make. On Google Cloud, lifecycle rules are part of the bucket."
  type        = string
}

variable "location" {
  description = "Where the bucket is, such as `EU`."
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
