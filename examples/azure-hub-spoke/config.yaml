# A hub and a spoke in two subscriptions. The IDs in common_vars.yaml are made up: put in your own.
backend:
  type: azurerm
  storage_account_name: acmestate
  container_name: state
  prefix: acme/azure
  use_azuread_auth: true
providers:
  azurerm:
    config: { subscription_id: "${var.spoke_subscription}" }
    aliases:
      hub: { subscription_id: "${var.hub_subscription}" }
