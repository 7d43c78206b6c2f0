# Deleting or replacing something that holds data.
package starter.data_store_destroyed

import data.starter.lib

data_stores := {
	"aws_backup_vault", "aws_db_instance", "aws_docdb_cluster", "aws_dynamodb_table", "aws_ebs_volume",
	"aws_efs_file_system", "aws_kms_key", "aws_neptune_cluster", "aws_opensearch_domain", "aws_rds_cluster",
	"aws_redshift_cluster", "aws_s3_bucket",
	"azurerm_cosmosdb_account", "azurerm_cosmosdb_sql_container", "azurerm_cosmosdb_sql_database", "azurerm_key_vault",
	"azurerm_managed_disk", "azurerm_mssql_database", "azurerm_mssql_managed_instance", "azurerm_mssql_server",
	"azurerm_mysql_flexible_database", "azurerm_mysql_flexible_server", "azurerm_postgresql_flexible_server",
	"azurerm_postgresql_flexible_server_database", "azurerm_recovery_services_vault", "azurerm_storage_account",
	"azurerm_storage_container", "azurerm_storage_share",
	"google_alloydb_cluster", "google_bigquery_dataset", "google_bigquery_table", "google_bigtable_instance",
	"google_compute_disk", "google_filestore_instance", "google_firestore_database", "google_kms_crypto_key",
	"google_spanner_database", "google_sql_database", "google_sql_database_instance", "google_storage_bucket",
}

deny contains lib.finding("data_store_destroyed", resource, "would be destroyed, and its data with it", fix) if {
	some resource in input.resource_changes
	resource.mode == "managed"
	resource.type in data_stores
	"delete" in resource.change.actions
	fix := "For a rename, use `_moved_from`; to keep the object, `forget`. If the data may go, merge a waiver first."
}
