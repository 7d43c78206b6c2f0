variable "urls" {
  description = "Where Grafana reaches its data sources."
  type        = object({ prometheus = string, tempo = string, loki = string })
}

variable "runbook_url" {
  description = "The address of the folder that holds Y-IaC's runbooks, or your copies of them."
  type        = string
}

variable "slack_webhook_url" {
  description = "Gets every alert."
  type        = string
  sensitive   = true
}

variable "pagerduty_integration_key" {
  description = "Gets the alerts of severity 1 and 2. Without it, nobody is paged."
  type        = string
  sensitive   = true
  default     = null
}

variable "environment" {
  description = "A label on every alert."
  type        = string
}
