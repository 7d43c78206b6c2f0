_hub: &hub
  provider: azurerm.hub
  location: ${var.location}
  tags: ${var.tags}

azurerm_resource_group:
  - <<: *hub
    name: rg-hub

azurerm_virtual_network:
  - <<: *hub
    name: vnet-hub
    resource_group_name: ${azurerm_resource_group.rg-hub.name}
    address_space: [10.0.0.0/16]

azurerm_log_analytics_workspace:
  - <<: *hub
    name: log-hub
    resource_group_name: ${azurerm_resource_group.rg-hub.name}
    retention_in_days: 90

outputs:
  resource_group: ${azurerm_resource_group.rg-hub.name}
  network_id: ${azurerm_virtual_network.vnet-hub.id}
  network_name: ${azurerm_virtual_network.vnet-hub.name}
  workspace_id: ${azurerm_log_analytics_workspace.log-hub.id}
