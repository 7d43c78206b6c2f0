app: orders
cidr: 10.1.0.0/16

_placed: &placed
  resource_group_name: ${azurerm_resource_group.app.name}
  location: ${var.location}
  tags: ${var.tags}

azurerm_resource_group:
  app: { name: "rg-${var.app}", location: "${var.location}", tags: "${var.tags}" }

azurerm_virtual_network:
  app:
    <<: *placed
    name: vnet-${var.app}
    address_space: ["${var.cidr}"]

azurerm_virtual_network_peering:
  to_hub:
    name: to-hub
    resource_group_name: ${azurerm_resource_group.app.name}
    virtual_network_name: ${azurerm_virtual_network.app.name}
    remote_virtual_network_id: ${stack["../hub"].network_id}
  from_hub:
    provider: azurerm.hub
    name: to-${var.app}
    resource_group_name: ${stack["../hub"].resource_group}
    virtual_network_name: ${stack["../hub"].network_name}
    remote_virtual_network_id: ${azurerm_virtual_network.app.id}

azurerm_subnet:
  servers:
    name: servers
    resource_group_name: ${azurerm_resource_group.app.name}
    virtual_network_name: ${azurerm_virtual_network.app.name}
    address_prefixes: ["${cidrsubnet(var.cidr, 8, 1)}"]
    service_endpoints: [Microsoft.KeyVault]

azurerm_network_security_group:
  servers:
    <<: *placed
    name: nsg-${var.app}
    security_rule:
      - name: https-from-hub
        priority: 100
        direction: Inbound
        access: Allow
        protocol: Tcp
        source_address_prefix: 10.0.0.0/16
        source_port_range: "*"
        destination_address_prefix: ${var.cidr}
        destination_port_range: 443

azurerm_subnet_network_security_group_association:
  servers:
    subnet_id: ${azurerm_subnet.servers.id}
    network_security_group_id: ${azurerm_network_security_group.servers.id}

azurerm_network_interface:
  server:
    <<: *placed
    name: nic-${var.app}
    ip_configuration:
      name: internal
      subnet_id: ${azurerm_subnet.servers.id}
      private_ip_address_allocation: Dynamic

azurerm_windows_virtual_machine:
  server:
    <<: *placed
    name: vm-${var.app}
    size: Standard_D2s_v5
    admin_username: operator
    admin_password: ${secret.ADMIN_PASSWORD}
    network_interface_ids: ["${azurerm_network_interface.server.id}"]
    identity: { type: SystemAssigned }
    os_disk: { caching: ReadWrite, storage_account_type: Premium_LRS }
    source_image_reference:
      publisher: MicrosoftWindowsServer
      offer: WindowsServer
      sku: 2022-datacenter-azure-edition
      version: latest

azurerm_key_vault:
  app:
    <<: *placed
    name: kv-acme-${var.app}
    tenant_id: ${var.tenant}
    sku_name: standard
    rbac_authorization_enabled: true
    purge_protection_enabled: true
    soft_delete_retention_days: 90
    network_acls:
      bypass: AzureServices
      default_action: Deny
      virtual_network_subnet_ids: ["${azurerm_subnet.servers.id}"]
    lifecycle: { prevent_destroy: true }

azurerm_user_assigned_identity:
  deployer:
    <<: *placed
    name: id-${var.app}-deployer

azurerm_federated_identity_credential:
  deployer:
    name: github-main
    user_assigned_identity_id: ${azurerm_user_assigned_identity.deployer.id}
    issuer: https://token.actions.githubusercontent.com
    audience: ["api://AzureADTokenExchange"]
    subject: repo:acme/${var.app}:ref:refs/heads/main

azurerm_role_assignment:
  server_reads_secrets:
    scope: ${azurerm_key_vault.app.id}
    role_definition_name: Key Vault Secrets User
    principal_id: ${azurerm_windows_virtual_machine.server.identity[0].principal_id}
  deployer_runs_server:
    scope: ${azurerm_windows_virtual_machine.server.id}
    role_definition_name: Virtual Machine Contributor
    principal_id: ${azurerm_user_assigned_identity.deployer.principal_id}

azurerm_monitor_diagnostic_setting:
  vault:
    name: to-hub
    target_resource_id: ${azurerm_key_vault.app.id}
    log_analytics_workspace_id: ${stack["../hub"].workspace_id}
    enabled_log: { category: AuditEvent }
    enabled_metric: { category: AllMetrics }
