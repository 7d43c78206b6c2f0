google_compute_network:
  - name: shop
    auto_create_subnetworks: false

google_compute_subnetwork:
  - name: services
    network: ${google_compute_network.shop.id}
    ip_cidr_range: 10.0.0.0/20
    private_ip_google_access: true
    log_config: { flow_sampling: 0.5 }

google_compute_firewall:
  - name: internal-https
    network: ${google_compute_network.shop.id}
    source_ranges: ["${google_compute_subnetwork.services.ip_cidr_range}"]
    allow:
      - { protocol: tcp, ports: [443] }

google_service_account:
  orders: { account_id: orders-service, display_name: Orders }

google_storage_bucket:
  receipts:
    name: acme-shop-receipts
    location: EU
    uniform_bucket_level_access: true
    public_access_prevention: enforced
    versioning: { enabled: true }

google_storage_bucket_iam_member:
  orders_writes_receipts:
    bucket: ${google_storage_bucket.receipts.name}
    role: roles/storage.objectCreator
    member: ${google_service_account.orders.member}

module:
  audit_archive_gcs:
    main: { bucket: acme-audit, location: EU, prefix: iac }
