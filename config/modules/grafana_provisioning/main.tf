terraform {
  required_providers {
    grafana = { source = "grafana/grafana", version = ">= 4.0" }
  }
}

locals {
  alerts  = yamldecode(file("${path.module}/alerts.yaml"))
  folders = { platform = "IaC platform", workload = "Workloads" }
}

resource "grafana_data_source" "this" {
  for_each   = var.urls
  type       = each.key
  uid        = "y-iac-${each.key}"
  name       = title(each.key)
  url        = each.value
  is_default = each.key == "prometheus"
}

resource "grafana_folder" "this" {
  for_each = local.folders
  uid      = "y-iac-${each.key}"
  title    = each.value
}

resource "grafana_dashboard" "this" {
  for_each    = local.folders
  folder      = grafana_folder.this[each.key].uid
  config_json = file("${path.module}/dashboards/${each.key}.json")
  depends_on  = [grafana_data_source.this]
}

resource "grafana_contact_point" "this" {
  for_each = toset(["page", "notify"])
  name     = "y-iac-${each.key}"

  slack {
    url = var.slack_webhook_url
  }

  dynamic "pagerduty" {
    for_each = each.key == "page" && nonsensitive(var.pagerduty_integration_key != null) ? [1] : []

    content {
      integration_key = var.pagerduty_integration_key
    }
  }
}

resource "grafana_rule_group" "this" {
  for_each         = local.alerts
  name             = each.key
  folder_uid       = grafana_folder.this[each.value.folder].uid
  interval_seconds = each.value.interval_seconds

  dynamic "rule" {
    for_each = each.value.rules

    content {
      name      = rule.value.name
      for       = rule.value.pending
      condition = "firing"
      # Each query returns a series only while something is wrong.
      no_data_state  = "OK"
      exec_err_state = "Error"
      labels         = { severity = tostring(rule.value.severity), environment = var.environment }
      annotations = {
        summary     = rule.value.summary
        runbook_url = "${trimsuffix(var.runbook_url, "/")}/${rule.value.runbook}"
      }

      # Routing each rule leaves the organisation's notification policy alone.
      notification_settings {
        contact_point = grafana_contact_point.this[rule.value.severity <= 2 ? "page" : "notify"].name
      }

      data {
        ref_id         = "query"
        datasource_uid = grafana_data_source.this["prometheus"].uid
        model          = jsonencode({ refId = "query", expr = rule.value.expr, instant = true })

        relative_time_range {
          from = 600
          to   = 0
        }
      }

      data {
        ref_id         = "firing"
        datasource_uid = "__expr__"
        model          = jsonencode({ refId = "firing", type = "math", expression = "is_number($query)" })

        relative_time_range {
          from = 0
          to   = 0
        }
      }
    }
  }
}
