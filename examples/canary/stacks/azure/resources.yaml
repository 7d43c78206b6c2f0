# The read proves that the cloud accepts the credentials.
data:
  azurerm_subscription:
    here: {}

azurerm_resource_group:
  canary:
    name: rg-y-iac-canary
    location: westeurope
    tags: { subscription: "${data.azurerm_subscription.here.display_name}" }
