output "dashboard_urls" {
  description = "The `platform` and `workload` dashboards."
  value       = { for name, dashboard in grafana_dashboard.this : name => dashboard.url }
}
