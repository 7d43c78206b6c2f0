terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = ">= 4.0" }
  }
}

resource "azurerm_storage_management_policy" "this" {
  storage_account_id = var.storage_account_id

  dynamic "rule" {
    for_each = var.retention_days

    content {
      name    = "yiac${rule.key}"
      enabled = true

      filters {
        blob_types   = ["blockBlob"]
        prefix_match = ["${join("/", compact([var.container, trim(var.prefix, "/"), rule.key]))}/"]
      }

      actions {
        base_blob {
          delete_after_days_since_creation_greater_than = rule.value
        }

        version {
          delete_after_days_since_creation = rule.value
        }
      }
    }
  }
}
