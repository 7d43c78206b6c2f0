# The usual owner of an error that no entry of the catalog knows. The first rule that fits wins.
# A rule has no summary, so the tool's own words open the line. terms.yaml defines the names under `when`.

- id: usual-bug
  category: provider
  owner: platform
  when: { class: [bug] }
  fix: This is usually a fault in the provider or the engine. Pin the last version that worked, and report it to its makers.
  runbook: bad-release

# The engine quotes the user's names and messages here, so the class says nothing.
- id: usual-code
  category: yaml
  owner: yaml
  when: { source: [code], operation: [none, lookup] }
  fix: Correct the line that the error points at.
  runbook: yaml-errors

- id: usual-throttle
  category: throttle
  owner: cloud
  transient: true
  when: { class: [throttled], provider: &any [aws, azure, google, github, helm, kubernetes, grafana, other] }
  fix: Run it again; if it recurs, lower `--parallelism`.
  runbook: limits

- id: usual-quota
  category: quota
  owner: cloud
  when: { class: [quota], provider: *any }
  fix: This is usually a limit of the account. Remove what is unused, or ask for more.
  runbook: limits

- id: usual-denied
  category: auth
  owner: cloud
  when: { class: [denied] }
  fix: Check the identity's permissions and what the account has enabled; `y-iac doctor` says which identity it is.
  runbook: wrong-credentials

- id: usual-account
  category: auth
  owner: cloud
  when: { class: [account], provider: *any }
  fix: The account usually lacks something that its owner must first enable, accept or verify. The error names it.
  runbook: wrong-credentials

- id: usual-network
  category: network
  owner: cloud
  when: { class: [network], provider: *any }
  fix: The request usually did not reach its service. Check the address, and any proxy or firewall on the way.
  runbook: limits

# Until a provider has its client, it has sent nothing about any entry.
- id: usual-sign-in
  category: auth
  owner: cloud
  signs: ['(?i)^(\* \S+ )?(error:? )*(building|configuring|(unable|failed) to (build|configure)) (\w+ ){0,3}(client|account|authorizer|provider)\b', 'Kubernetes cluster unreachable', '(?i)^(error:? )*(could not|unable to|failed to) (decode|parse|read|load) (the )?(client (certificate|secret|key)|credentials)']
  when: { class: [invalid, missing, none], source: [block, none] }
  fix: The provider could not sign in. Check its credentials and its address; `y-iac doctor` says where each came from.
  runbook: wrong-credentials

- id: usual-lock
  category: backend
  owner: cloud
  signs: ['Error (acquiring|releasing) the state lock']
  when: { provider: [none] }
  fix: The backend could not take or release the lock. See whether one is held with `y-iac state list`.
  runbook: stuck-lock

- id: usual-busy
  category: conflict
  owner: cloud
  transient: true
  when: { class: [busy], provider: *any }
  retry: ['the object has been modified', 'resourceNotReady', 'concurrent policy changes']
  fix: Something else is usually still changing the object. Run it again.
  runbook: limits

- id: usual-outage
  category: network
  owner: cloud
  transient: true
  when: { class: [server], provider: *any }
  retry: ['etcdserver: leader changed']
  fix: The service usually recovers. Run it again; if it recurs, read the service's status page.
  runbook: limits

# A retry would replace the object, which the failure has tainted.
- id: usual-unseen
  category: conflict
  owner: cloud
  when: { class: [unseen], provider: *any, operation: [write, read, delete, none] }
  fix: The cloud does not show an object or a change that it accepted, usually for a short time. Look for it there, then plan again.
  runbook: limits

# The provider itself refuses, and names the argument that would let it go on.
- id: usual-protected
  category: yaml
  owner: yaml
  signs: ['\b(deletion_protection|deletion_policy|force_destroy|force_delete|skip_final_snapshot)\b']
  when: { provider: *any, operation: [delete], class: [invalid, used, none] }
  fix: If the object is meant to go, first apply a change to the argument that the error names.
  runbook: decommissioning

- id: usual-exists
  category: conflict
  owner: cloud
  when: { class: [exists], provider: *any }
  fix: 'If that object is the one declared, adopt it with `y-iac import ADDRESS --stack STACK`; otherwise choose another name.'
  yaml_only: true
  runbook: import

- id: usual-in-use
  category: conflict
  owner: cloud
  when: { class: [used], provider: *any }
  fix: Remove or move what still uses the object, then apply again.
  runbook: dependency-errors

- id: usual-workload
  category: yaml
  owner: yaml
  when: { class: [workload], provider: *any }
  fix: What the entry runs does not start. Read its logs, then correct its image, its settings or its network.
  runbook: yaml-errors

- id: usual-not-ready
  category: yaml
  owner: yaml
  when: { class: [slow], provider: [kubernetes, helm], operation: [write, none] }
  fix: The workload's own settings are the usual cause. Read the events and logs of its pods; if it is only slow, raise its timeout.
  runbook: yaml-errors

# A retry would wait as long again, and would replace an object that may be nearly ready.
- id: usual-slow
  category: network
  owner: cloud
  when: { class: [slow], provider: *any }
  fix: Look at the object's status in the cloud; if it is only slow, raise the entry's `timeouts`.
  runbook: limits

- id: usual-object-state
  category: conflict
  owner: cloud
  when: { class: [state, conflict], provider: *any }
  fix: The object's present state usually forbids this. Look at it in the cloud, then apply again.
  runbook: dependency-errors

# An ID that the user gives is checked at its argument, and a data source that finds nothing is a lookup.
- id: usual-misread
  category: provider
  owner: platform
  signs:
    - 'parsing segment |the segment at position|number of segments didn.t match|ID was missing the|ID contained more segments|(?i:cannot parse Azure ID|unexpected format (of|for) ID)'
    - '\breading .*: (empty result|too many results: .*)$'
  unless: 'can ?not parse "[a-z]+_'
  when: { class: [invalid, missing, none], operation: [write, read, delete, none], source: [block] }
  fix: The provider usually misreads what the API or the state holds. If the entry gives that ID, check it; otherwise pin the last version that worked.
  runbook: bad-release

- id: usual-not-deletable
  category: conflict
  owner: cloud
  when: { class: [invalid, missing], operation: [delete], provider: *any }
  fix: The object's present state usually forbids its deletion. Put right what the error names, then apply again.
  runbook: dependency-errors

# A provider says "reading" of a file that the entry names, too.
- id: usual-file
  category: yaml
  owner: yaml
  signs: ['\b(open|stat|lstat) \S+: (no such file|The system cannot find)']
  when: { class: [missing], provider: *any }
  fix: Check the path that the error names, and that the file exists before the plan.
  runbook: yaml-errors

- id: usual-gone
  category: conflict
  owner: cloud
  when: { class: [missing], operation: [read], source: [block] }
  fix: &gone The object was usually deleted outside the stack, or is hidden from this identity. Look for it in the cloud, then plan again.
  runbook: dependency-errors

# Without an address, the status tells a refresh from a data source, which mostly words its own error.
- id: usual-not-read
  category: conflict
  owner: cloud
  unless: '\bdata\.'
  when: { class: [missing], operation: [read], source: [none], status: [404], provider: [aws, azure, google] }
  fix: *gone
  runbook: dependency-errors

- id: usual-hidden
  category: auth
  owner: cloud
  when: { provider: [github], status: [404], operation: [write] }
  fix: GitHub answers 404 for what a token may not see or change. Check the token's permissions, then the provider's `owner` and the name.
  runbook: wrong-credentials

- id: usual-missing
  category: yaml
  owner: yaml
  when: { class: [missing], provider: *any }
  fix: The entry usually refers to something that does not exist. Check that name or ID, and the account and region.
  runbook: dependency-errors

# A refresh sends none of the user's values, so a rejected one is left unexplained.
- id: usual-value
  category: yaml
  owner: yaml
  when: { class: [invalid], provider: *any, operation: [write, lookup, none] }
  fix: A value of the entry is the usual cause. Correct the argument that the error names.
  runbook: yaml-errors

- id: usual-argument
  category: yaml
  owner: yaml
  when: { source: [argument] }
  fix: Correct the argument that the error points at.
  runbook: yaml-errors

# The cloud had accepted the request, and gives no reason that points at a value.
- id: usual-unfinished
  category: conflict
  owner: cloud
  signs: ['(?i)^(\* \S+ )?[^:]{0,30}(error:? )*\bwaiting (for|to|on) ', 'waiter state transitioned to (FAILED|Failure)', 'polling failed: the Azure API returned', 'Long running operation terminated with status']
  when: { class: [none], provider: [aws, azure, google, other] }
  fix: The cloud accepted the request and then failed to carry it out. Read the operation's log there, then apply again.
  runbook: limits

# Before it calls an API, a provider checks the arguments, and names the one that it objects to.
- id: usual-named-argument
  category: yaml
  owner: yaml
  signs: ['`[a-z][a-z0-9_.]*`', '\b[a-z_]+\.\d+\.[a-z_]+', '^Error: "?[a-z]+(_[a-z0-9]+)+"?:? ']
  when: { class: [none], provider: *any, operation: [lookup, none] }
  fix: A value of the entry is the usual cause. Correct the argument that the error names.
  runbook: yaml-errors

# These come late, because a provider that cannot sign in also makes the engine call its configuration invalid.
- id: usual-wiring
  category: yaml
  owner: yaml
  signs:
    - '^Error: (Provider configuration not present|Invalid provider configuration|Duplicate (required )?provider|Missing required provider|Provider type mismatch|Module is incompatible with)'
    - '^Error: ((Variables|Function calls) not allowed|Value for undeclared variable|Moved object still exists|Ambiguous move|Resource type mismatch|Resource already managed|Iteration over (null|non-iterable)|Null (value|condition))'
  fix: Correct what the error names.
  runbook: yaml-errors

- id: usual-declaration
  category: yaml
  owner: yaml
  signs:
    - '^Error: (Invalid|Unsupported|Missing|Duplicate) |^Error: [^:]+ is invalid: |module \S+ \S+ is not a valid (argument|parameter|output)'
    - '^Error: .*\b((must|cannot|can.t|can only|may not) be (set|specified|configured|used|provided|empty|one of)|must not be|is required|no longer supported|conflicts with|mutually exclusive)'
  unless: '(?i)\b(state|provider|plan|backend|workflow|credentials?|token|init\w*)\b|plugins? (schema|cache|protocol)'
  when: { class: [invalid], provider: [none] }
  fix: Correct what the error names.
  runbook: yaml-errors
