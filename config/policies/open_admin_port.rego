# SSH, RDP and WinRM open to the internet.
package starter.open_admin_port

import data.starter.lib

admin_ports := {22, 3389, 5985, 5986}

anywhere := {"0.0.0.0/0", "::/0", "*", "any", "internet"}

open(resource) := lib.finding(
	"open_admin_port", resource,
	"opens SSH, RDP or WinRM to the internet",
	"Allow only your own address ranges, or use a bastion.",
)

deny contains open(resource) if {
	some resource in lib.of_type({"aws_security_group", "aws_default_security_group"})
	some rule in lib.values(resource.change.after, "ingress")
	aws_opens(rule, rule.protocol)
}

deny contains open(resource) if {
	some resource in lib.of_type({"aws_security_group_rule"})
	resource.change.after.type == "ingress"
	aws_opens(resource.change.after, resource.change.after.protocol)
}

deny contains open(resource) if {
	some resource in lib.of_type({"aws_vpc_security_group_ingress_rule"})
	aws_opens(resource.change.after, resource.change.after.ip_protocol)
}

deny contains open(resource) if {
	some resource in lib.of_type({"azurerm_network_security_group"})
	some rule in lib.values(resource.change.after, "security_rule")
	azure_opens(rule)
}

deny contains open(resource) if {
	some resource in lib.of_type({"azurerm_network_security_rule"})
	azure_opens(resource.change.after)
}

deny contains open(resource) if {
	some resource in lib.of_type({"google_compute_firewall"})
	firewall := resource.change.after
	object.get(firewall, "direction", "") != "EGRESS"
	object.get(firewall, "disabled", false) != true
	from_anywhere(firewall, ["source_ranges"])
	some rule in lib.values(firewall, "allow")
	lower(rule.protocol) in {"tcp", "6", "all"}
	gcp_covers(lib.values(rule, "ports"))
}

from_anywhere(rule, fields) if {
	some field in fields
	some source in lib.values(rule, field)
	is_string(source)
	lower(source) in anywhere
}

aws_opens(rule, protocol) if {
	from_anywhere(rule, ["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"])
	aws_covers(rule, lower(protocol))
}

aws_covers(_, protocol) if protocol in {"-1", "all"}

aws_covers(rule, protocol) if {
	protocol in {"tcp", "6"}
	spans_admin_port(rule.from_port, rule.to_port)
}

azure_opens(rule) if {
	lower(rule.direction) == "inbound"
	lower(rule.access) == "allow"
	lower(rule.protocol) in {"tcp", "*"}
	from_anywhere(rule, ["source_address_prefix", "source_address_prefixes"])
	some field in ["destination_port_range", "destination_port_ranges"]
	some ports in lib.values(rule, field)
	covers(ports)
}

gcp_covers(ranges) if count(ranges) == 0

gcp_covers(ranges) if {
	some ports in ranges
	covers(ports)
}

# Ports are written as `*`, `22` or `20-30`.
covers(ports) if ports == "*"

covers(ports) if {
	is_string(ports)
	regex.match(`^\d+(-\d+)?$`, ports)
	ends := [to_number(end) | some end in split(ports, "-")]
	spans_admin_port(min(ends), max(ends))
}

spans_admin_port(first, last) if {
	some port in admin_ports
	first <= port
	port <= last
}
