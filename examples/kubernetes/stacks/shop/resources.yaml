namespace: ${kubernetes_namespace_v1.shop.metadata[0].name}

kubernetes_namespace_v1:
  shop:
    metadata: { name: shop }

kubernetes_config_map_v1:
  settings:
    metadata: { name: settings, namespace: "${var.namespace}" }
    data: { api_version: 1.10, gift_wrap: no }

kubernetes_service_v1:
  orders:
    metadata: { name: orders, namespace: "${var.namespace}" }
    spec:
      selector: { app: orders }
      port:
        - { name: http, port: 80, target_port: 8080 }

helm_release:
  - name: greeting
    namespace: ${var.namespace}
    chart: ./chart
    values:
      - ${yamlencode({ greeting = "hello" })}
