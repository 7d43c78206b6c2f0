terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = ">= 3.0" }
  }
}

locals {
  service_accounts = {
    for name, role in { tempo = var.tempo.role_arn, loki = var.loki.role_arn } :
    name => { name = name, annotations = role == null ? {} : { "eks.amazonaws.com/role-arn" = role } }
  }
}

resource "helm_release" "prometheus" {
  name             = "kube-prometheus-stack"
  chart            = "kube-prometheus-stack"
  repository       = var.prometheus.repository
  version          = var.prometheus.chart_version
  namespace        = var.namespace
  create_namespace = true
  atomic           = true
  timeout          = 900

  values = concat([yamlencode({
    prometheus = {
      prometheusSpec = {
        retention = "${var.prometheus.retention_days}d"
        # `y-iac fleet` pushes its metrics.
        enableRemoteWriteReceiver = true
        # Workloads bring their own monitors.
        serviceMonitorSelectorNilUsesHelmValues = false
        podMonitorSelectorNilUsesHelmValues     = false
        storageSpec = {
          volumeClaimTemplate = {
            spec = { accessModes = ["ReadWriteOnce"], resources = { requests = { storage = var.prometheus.disk } } }
          }
        }
      }
    }
    grafana = {
      persistence = { enabled = true }
      # The module grafana_provisioning owns the data sources.
      sidecar = { datasources = { defaultDatasourceEnabled = false } }
    }
  })], var.prometheus.values)
}

resource "helm_release" "tempo" {
  name       = "tempo"
  chart      = "tempo"
  repository = var.tempo.repository
  version    = var.tempo.chart_version
  namespace  = helm_release.prometheus.namespace
  atomic     = true

  values = concat([yamlencode({
    serviceAccount = local.service_accounts.tempo
    serviceMonitor = { enabled = true }
    persistence    = { enabled = true }
    tempo = {
      retention = "${var.tempo.retention_days * 24}h"
      server    = { http_listen_port = 3200 }
      storage = {
        trace = {
          backend = "s3"
          s3      = { bucket = var.tempo.bucket, region = var.region, endpoint = "s3.${var.region}.amazonaws.com" }
        }
      }
    }
  })], var.tempo.values)
}

resource "helm_release" "loki" {
  name       = "loki"
  chart      = "loki"
  repository = var.loki.repository
  version    = var.loki.chart_version
  namespace  = helm_release.prometheus.namespace
  atomic     = true

  values = concat([yamlencode({
    serviceAccount = local.service_accounts.loki
    deploymentMode = "SingleBinary"
    singleBinary   = { replicas = 1 }
    backend        = { replicas = 0 }
    read           = { replicas = 0 }
    write          = { replicas = 0 }
    chunksCache    = { enabled = false }
    resultsCache   = { enabled = false }
    loki = {
      auth_enabled  = false
      commonConfig  = { replication_factor = 1 }
      limits_config = { retention_period = "${var.loki.retention_days * 24}h" }
      compactor     = { retention_enabled = true, delete_request_store = "s3" }
      storage = {
        type        = "s3"
        s3          = { region = var.region }
        bucketNames = { chunks = var.loki.bucket, ruler = var.loki.bucket, admin = var.loki.bucket }
      }
      schemaConfig = {
        configs = [{
          from         = "2025-01-01"
          store        = "tsdb"
          object_store = "s3"
          schema       = "v13"
          index        = { prefix = "index_", period = "24h" }
        }]
      }
    }
  })], var.loki.values)
}
