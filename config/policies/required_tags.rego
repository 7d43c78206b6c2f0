# The tags that `gates.policy.required_tags` lists.
package starter.required_tags

import data.starter.lib

# For each provider, the argument that holds tags, and the one that adds the provider's default tags.
fields := {
	"aws": ["tags", "tags_all"],
	"azurerm": ["tags", "tags"],
	"google": ["labels", "terraform_labels"],
}

deny contains lib.finding("required_tags", resource, problem, fix) if {
	count(data.stack.required_tags) > 0
	some resource in lib.resources
	names := fields[split(resource.type, "_")[0]]
	names[0] in object.keys(resource.change.after)
	not hides_tags(resource.change, names)
	present := {tag |
		some name in names
		some side in ["after", "after_unknown"]
		is_object(resource.change[side][name])
		some tag, value in resource.change[side][name]
		not value in {"", null, false}
	}
	missing := [tag |
		some tag in data.stack.required_tags
		not tag in present
	]
	count(missing) > 0
	problem := concat(" ", ["lacks the required tags", concat(", ", missing)])
	fix := concat("", ["Add them to `", names[0], "`."])
}

# One unknown value makes the merged tags unknown, and the default tags with them.
hides_tags(change, names) if {
	change.after_unknown[names[1]] == true
	count(change.after_unknown[names[0]]) > 0
}
