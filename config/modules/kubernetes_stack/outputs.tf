output "urls" {
  description = "The addresses inside the cluster, for the `urls` of grafana_provisioning."
  value = {
    prometheus = "http://${helm_release.prometheus.name}-prometheus.${var.namespace}.svc:9090"
    tempo      = "http://${helm_release.tempo.name}.${var.namespace}.svc:3200"
    loki       = "http://${helm_release.loki.name}.${var.namespace}.svc:3100"
  }
}
