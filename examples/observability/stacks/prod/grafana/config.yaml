providers:
  grafana:
    config: { url: "${var.grafana_url}", auth: "${secret.GRAFANA_AUTH}" }
