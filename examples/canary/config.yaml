# The canary is planned and never applied, so it has no state to keep.
backend: { type: local }
environment: canary
providers:
  aws:
    config: { region: us-east-1 }
  azurerm:
    # A reader may not register resource providers.
    config: { resource_provider_registrations: none }
