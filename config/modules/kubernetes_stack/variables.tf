variable "namespace" {
  description = "Where all three are installed. It is made if it is missing."
  type        = string
  default     = "observability"
}

variable "region" {
  description = "The AWS region of the buckets."
  type        = string
}

variable "prometheus" {
  description = "kube-prometheus-stack. `values` are YAML texts, laid over the module's own."
  type = object({
    retention_days = optional(number, 30)
    disk           = optional(string, "50Gi")
    repository     = optional(string, "https://prometheus-community.github.io/helm-charts")
    chart_version  = optional(string, "76.5.1")
    values         = optional(list(string), [])
  })
  default = {}
}

variable "tempo" {
  description = "Tempo. `role_arn` is the IAM role that its service account `tempo` takes to reach the bucket."
  type = object({
    bucket         = string
    role_arn       = optional(string)
    retention_days = optional(number, 30)
    repository     = optional(string, "https://grafana.github.io/helm-charts")
    chart_version  = optional(string, "1.23.2")
    values         = optional(list(string), [])
  })
}

variable "loki" {
  description = "Loki. `role_arn` is the IAM role that its service account `loki` takes to reach the bucket."
  type = object({
    bucket         = string
    role_arn       = optional(string)
    retention_days = optional(number, 30)
    repository     = optional(string, "https://grafana.github.io/helm-charts")
    chart_version  = optional(string, "6.30.1")
    values         = optional(list(string), [])
  })
}
