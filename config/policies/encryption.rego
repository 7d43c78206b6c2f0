# Data that is not encrypted, at rest or on its way.
package starter.encryption

import data.starter.lib

# AWS encrypts these only when asked.
must_be_true := {
	"aws_db_instance": "storage_encrypted",
	"aws_docdb_cluster": "storage_encrypted",
	"aws_ebs_volume": "encrypted",
	"aws_efs_file_system": "encrypted",
	"aws_neptune_cluster": "storage_encrypted",
	"aws_rds_cluster": "storage_encrypted",
}

# Azure and GCP encrypt at rest by themselves, but a setting can weaken that or the connection.
# Each row holds a type, an argument, its weak values and a good one.
weak := [
	["azurerm_storage_account", "https_traffic_only_enabled", {false}, "true"],
	["azurerm_storage_account", "min_tls_version", {"TLS1_0", "TLS1_1"}, "TLS1_2"],
	["azurerm_mssql_database", "transparent_data_encryption_enabled", {false}, "true"],
	["azurerm_mssql_server", "minimum_tls_version", {"Disabled", "1.0", "1.1"}, "1.2"],
	["azurerm_redis_cache", "non_ssl_port_enabled", {true}, "false"],
	["google_compute_ssl_policy", "min_tls_version", {"TLS_1_0", "TLS_1_1"}, "TLS_1_2"],
	["google_redis_instance", "transit_encryption_mode", {"DISABLED"}, "SERVER_AUTHENTICATION"],
]

set_to(argument, value) := concat("", ["Set `", argument, ": ", value, "`."])

deny contains lib.finding("encryption", resource, "is not encrypted at rest", set_to(argument, "true")) if {
	some resource in lib.resources
	argument := must_be_true[resource.type]
	object.get(resource.change.after, argument, false) != true
	not inherits_encryption(resource.change)
}

deny contains lib.finding("encryption", resource, "allows weak or no encryption", set_to(row[1], row[3])) if {
	some row in weak
	some resource in lib.of_type({row[0]})
	resource.change.after[row[1]] in row[2]
}

deny contains lib.finding("encryption", resource, "allows weak or no encryption", fix) if {
	some resource in lib.of_type({"google_sql_database_instance"})
	some settings in lib.values(resource.change.after, "settings")
	some network in lib.values(settings, "ip_configuration")
	network.ssl_mode == "ALLOW_UNENCRYPTED_AND_ENCRYPTED"
	fix := set_to("ssl_mode", "ENCRYPTED_ONLY")
}

# A copy is encrypted if its original is.
inherits_encryption(change) if {
	some origin in ["snapshot_id", "snapshot_identifier", "replicate_source_db", "replication_source_identifier"]
	count(lib.values(change.after, origin)) > 0
}

inherits_encryption(change) if change.after_unknown.replicate_source_db == true
