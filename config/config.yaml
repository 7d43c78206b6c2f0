# Path segments of an ID that `y-iac import` respells, matched whole and in any case. Azure's APIs give
# IDs in several spellings, and the provider accepts only one.
import_id_normalization:
  microsoft.authorization: Microsoft.Authorization
  microsoft.compute: Microsoft.Compute
  microsoft.containerregistry: Microsoft.ContainerRegistry
  microsoft.containerservice: Microsoft.ContainerService
  microsoft.insights: Microsoft.Insights
  microsoft.keyvault: Microsoft.KeyVault
  microsoft.managedidentity: Microsoft.ManagedIdentity
  microsoft.network: Microsoft.Network
  microsoft.operationalinsights: Microsoft.OperationalInsights
  microsoft.sql: Microsoft.Sql
  microsoft.storage: Microsoft.Storage
  microsoft.web: Microsoft.Web
  actiongroups: actionGroups
  resourcegroups: resourceGroups
  serverfarms: serverFarms
  userassignedidentities: userAssignedIdentities
