backend: { type: gcs, bucket: acme-state, prefix: acme/gcp }
providers:
  google:
    config: { project: acme-shop, region: europe-west1 }
