# Storage that anyone can read.
package starter.public_storage

import data.starter.lib

public(resource, fix) := lib.finding("public_storage", resource, "opens storage to the public", fix)

deny contains public(resource, "Use the ACL `private`.") if {
	some resource in lib.of_type({"aws_s3_bucket", "aws_s3_bucket_acl"})
	resource.change.after.acl in {"public-read", "public-read-write", "authenticated-read"}
}

deny contains public(resource, "Set all four of its settings to true.") if {
	some resource in lib.of_type({"aws_s3_bucket_public_access_block", "aws_s3_account_public_access_block"})
	some setting in ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"]
	resource.change.after[setting] != true
}

deny contains public(resource, "Name the principals, or add a condition to the statement.") if {
	some resource in lib.of_type({"aws_s3_bucket_policy"})
	json.is_valid(resource.change.after.policy)
	some statement in lib.values(json.unmarshal(resource.change.after.policy), "Statement")
	statement.Effect == "Allow"
	is_anyone(statement.Principal)
	count(object.get(statement, "Condition", {})) == 0
}

deny contains public(resource, "Set `container_access_type: private`.") if {
	some resource in lib.of_type({"azurerm_storage_container"})
	resource.change.after.container_access_type in {"blob", "container"}
}

deny contains public(resource, "Grant the role to named members.") if {
	some resource in lib.of_type({
		"google_storage_bucket_iam_member",
		"google_storage_bucket_iam_binding",
		"google_storage_bucket_access_control",
		"google_storage_default_object_access_control",
	})
	some field in ["member", "members", "entity"]
	some member in lib.values(resource.change.after, field)
	member in {"allUsers", "allAuthenticatedUsers"}
}

# The provider allows this unless it is told otherwise, and nothing is public until a container is.
warn contains lib.finding("public_storage", resource, "allows public containers", fix) if {
	some resource in lib.of_type({"azurerm_storage_account"})
	resource.change.after.allow_nested_items_to_be_public == true
	fix := "Set `allow_nested_items_to_be_public: false`."
}

is_anyone(principal) if principal == "*"

is_anyone(principal) if {
	is_object(principal)
	"*" in lib.values(principal, "AWS")
}
