# An entry without a summary opens with the tool's own words.

- id: unknown-instances
  category: yaml
  owner: yaml
  refused: true
  signs: ['Invalid (count|for_each) argument.*(cannot be determined until apply|known only after apply)']
  summary: '`count` or `for_each` rests on a value that is only known after an apply'
  fix: Apply the entries that it reads first, in a change of their own, or move them to a stack that this one reads.
  runbook: dependency-errors

- id: prevent-destroy
  category: yaml
  owner: yaml
  signs: ['(Instance|Resource instance) cannot be destroyed', 'has (lifecycle\.)?prevent_destroy set']
  summary: the plan would destroy an object that has `prevent_destroy`
  fix: Undo the edit that replaces it, or remove `prevent_destroy` in a change of its own.
  runbook: decommissioning

- id: cycle
  category: yaml
  owner: yaml
  signs: ['Error: Cycle:', 'Self-referential block', '(?i)dependency cycle', 'cycle detected']
  fix: Remove one of the references in that circle.
  runbook: dependency-errors

- id: dependency-outputs
  category: yaml
  owner: yaml
  signs: ['but detected no outputs']
  summary: a unit reads the outputs of one that has not been applied
  fix: Apply that one first.
  runbook: dependency-errors

- id: unsupported-argument
  category: yaml
  owner: yaml
  signs: ['Error: (Unsupported (argument|block type)|Invalid resource type|Invalid data source|Extraneous JSON object property)']
  fix: Correct the name; `y-iac validate` suggests the nearest one.
  runbook: yaml-errors

- id: missing-argument
  category: yaml
  owner: yaml
  signs: ['Error: (Missing required argument|Insufficient \w+ blocks|Missing Configuration for Required Attribute)', ': required field is not set']
  fix: Add it to the entry.
  runbook: yaml-errors

- id: missing-variable
  category: yaml
  owner: yaml
  signs: ['No value for required variable']
  fix: Set the variable; a secret comes from TF_VAR_<name> or a SOPS file.
  runbook: yaml-errors

- id: wrong-type
  category: yaml
  owner: yaml
  signs: ['Error: (Incorrect attribute value type|Invalid value for (input )?variable|Invalid (count|for_each) argument|Incorrect (value|key) type|Inconsistent conditional result types)']
  fix: Give a value of the kind that is asked for.
  runbook: yaml-errors

- id: bad-reference
  category: yaml
  owner: yaml
  signs: ['Error: (Reference to undeclared|Unsupported attribute|Invalid (index|reference)|Missing resource instance key|Attempt to (get attribute from|index) null)']
  fix: Refer to something that is declared.
  runbook: dependency-errors

- id: bad-expression
  category: yaml
  owner: yaml
  signs: ['Error: (Error in function call|Call to unknown function|Invalid (function argument|expression|operand|template interpolation value|character|block definition)|(Not enough|Too many) function arguments|Unclosed configuration block|Unterminated template string|Argument or block definition required|Output refers to sensitive values|Duplicate (resource|object key))']
  fix: Correct the expression.
  runbook: yaml-errors

- id: module-missing
  category: yaml
  owner: yaml
  signs: ['Unreadable module directory']
  fix: Correct the module's path.
  runbook: yaml-errors

- id: condition
  category: yaml
  owner: yaml
  signs: ['(Resource|Module output value) (pre|post)condition failed']
  fix: Give values that meet the condition.
  runbook: yaml-errors

- id: provisioner
  category: yaml
  owner: yaml
  signs: ['(local-exec|remote-exec|file) provisioner error', "Error running command '"]
  fix: Correct the provisioner's command; the next apply creates the object anew.
  runbook: yaml-errors

- id: import-missing
  category: yaml
  owner: yaml
  signs: ['Cannot import non-existent remote object', 'Configuration for import target does not exist', 'Import id .* doesn.t match any of the accepted formats']
  fix: Check the `_import` ID against the provider's documentation, and the account that it is in.
  runbook: import

- id: no-match
  category: yaml
  owner: yaml
  signs: ['Your query returned (no|more than one) result', 'Error: (no matching|multiple) \w+( \w+){0,3} (found|matched)']
  fix: Correct the data source's filter, so that it finds exactly one object.
  runbook: yaml-errors

- id: helm-chart
  category: yaml
  owner: yaml
  signs: ['could not download chart', 'Error: failed to download "', '\brepo \S+ not found', 'is not a valid chart repository', 'chart "\S+" (version "\S+" )?not found', '(?i)error locating chart']
  summary: a Helm chart could not be fetched
  fix: Check the chart's repository, name and version.
  runbook: yaml-errors

- id: invalid-value
  category: yaml
  owner: yaml
  signs:
    - 'Error: (Invalid Attribute (Value|Combination)|Conflicting configuration arguments|Invalid combination of arguments|Too many \w+ blocks|(Too many|Not enough) list items|[iI]nvalid value for )'
    - 'Error: (Value for unconfigurable attribute|Invalid Configuration for Read-Only Attribute|Computed attributes? cannot be set|Invalid or unknown key|Invalid (String Enum|JSON String|ARN) Value)'
    - 'expected ((length|type|value) of )?\S+ to (be|contain|match|have|not (be|contain|match|have)) '
    - '(all|one) of `\S+` (must|can) be specified|embedded schema validation failed'
    - 'is not a valid (IPv4 )?CIDR block|can only consist of|(may|can) only contain'
  # The same words can be about an answer that the provider did not expect.
  unless: 'to be returned|but (it )?was in state'
  fix: Give a value that the provider allows.
  runbook: yaml-errors

- id: aws-rejected
  category: yaml
  owner: yaml
  signs: ['\b(InvalidParameter(Value|Combination)?(Exception)?|ValidationError|ValidationException|MalformedPolicy(Document)?|InvalidBucketName|Invalid(Subnet|Vpc)\.(Range|Conflict)|InvalidAMIID\.\w+):']
  when: { provider: [aws, none], class: [invalid, missing, none], operation: [write, read, lookup, none] }
  summary: AWS rejects a value
  fix: Correct the argument that the error names.
  runbook: yaml-errors

- id: azure-rejected
  category: yaml
  owner: yaml
  signs: ['\b(ValidationError|InvalidParameter|InvalidResourceName|InvalidRequestFormat|AccountNameInvalid|LocationNotAvailableForResource\w+|NetcfgInvalidSubnet|NetcfgSubnetRange\w+|InvalidAddressPrefixFormat|SecurityRuleConflict)\b']
  when: { provider: [azure, none], class: [invalid, missing, none], operation: [write, read, lookup, none] }
  summary: Azure rejects a value
  fix: Correct the argument that the error names.
  runbook: yaml-errors

- id: gcp-rejected
  category: yaml
  owner: yaml
  signs: ['Error 400: .*(Invalid value|, invalid\b)', 'INVALID_ARGUMENT']
  when: { class: [invalid, missing, none] }
  summary: Google rejects a value
  fix: Correct the argument that the error names.
  runbook: yaml-errors

- id: kubernetes-rejected
  category: yaml
  owner: yaml
  signs: ['\w "\S+" is invalid: ', 'admission webhook "\S+" denied the request', "values don't meet the specifications of the schema", 'error converting YAML to JSON', 'Manifest configuration incompatible with', 'is forbidden: violates PodSecurity']
  summary: the cluster or the chart rejects a value
  fix: Correct the field that the error names.
  runbook: yaml-errors

- id: api-rejected
  category: yaml
  owner: yaml
  signs: ['422 Validation Failed', '\]\[400\]']
  summary: the service rejects a value
  fix: Correct the argument that the error names.
  runbook: yaml-errors

- id: y-iac-yaml
  category: yaml
  owner: yaml
  signs: ['--> \S+\.ya?ml:\d+:\d+']
  fix: Correct the line that is shown; `y-iac validate` checks it without credentials.
  runbook: yaml-errors
