# How the structure of an error is read. In each list, the first term that fits wins.

# The type of the failing resource decides. The signs are for errors that name none.
providers:
  - name: azure
    types: [azurerm, azuread, azapi]
    signs: ['(?i)/subscriptions/', 'Resource Group( Name)?:? \\?"', 'autorest', 'Client#\w+', 'unexpected status \d{3}', 'Code="\w+" Message=', 'management\.azure\.com', 'polling after [A-Z]', '\bOData', '\baz(urerm|uread|api)_', '\bMicrosoft\.[A-Z]\w+/', 'Subscription: \\?"']
  - name: google
    types: [google]
    signs: ['googleapi', '\bprojects/[a-z0-9-]+/', 'Error code \d+, message:', '\bgoogle_[a-z]', 'when reading or editing', 'gserviceaccount\.com']
  - name: aws
    types: [aws, awscc]
    signs: ['(operation|api) error [A-Z]', 'status code: \d{3}, request id', '\barn:aws', 'amazonaws\.com', '\b[A-Z]\w+(Exception|Fault|\.NotFound|\.Malformed):', '\baws_[a-z]', 'Cloud Control API']
  - name: github
    types: [github]
    signs: ['api\.github\.com', '/api/v3/', '\bgithub_[a-z]']
  - name: helm
    types: [helm]
    signs: ['(?i)\bhelm', '(?i)\b(installation|upgrade) failed', '\brelease \S+ failed', 'failed (pre|post)-(install|upgrade)', 'release manifest']
  - name: kubernetes
    types: [kubernetes, kubectl]
    signs: ['(?i)kubernetes', '\.k8s\.io', '/apis?/(\S+/)?v1', '(?i)waiting for rollout', 'error validating data', 'in API group', '\b(metadata|spec)\.0\.', 'GroupVersion(Kind|Resource)', 'no matches for kind', '\bthe server (could not|does not|rejected)', '\b[a-z]+s(\.[a-z0-9.]+)? "[^"\s]+" (not found|is forbidden)']
  - name: grafana
    types: [grafana]
    signs: ['(?i)grafana']
  # Nearly all providers share these phrases.
  - name: other
    signs:
      - '^(Error ?: |Error )([eE]rror:? )*(while )?(creating|updating|modifying|deleting|putting|launching|attaching|waiting)\b'
      - '^(Error ?: |Error )([eE]rror:? )*(reading|retrieving) [A-Z]'
      - 'timeout while waiting for state'
      - '^Error: expected .{1,80} to (be|contain|match)\b'
  # A pasted error has often lost its address. It still opens with an action, an argument or a service's error code.
  - name: other
    signs:
      - '^(\* )?([eE]rror ?:? )+(?i:(while |when |on )?(read|retriev|describ|list|gett|sett|add|remov|enabl|disabl|associat|regist|check|import|tagg|flatten|expand|pars|validat|issu|mak|apply|find|fetch|start|stopp|revok|authoriz|grant)[a-z]*ing)\b'
      - '^(\* )?([eE]rror[ ,:]*)*(?i:(failed to|unable to|could not|cannot|failure) (creat|updat|delet|destroy|read|retriev|find|locat|list|get|set|add|remov|wait))'
      - '^(Error:? )+.{0,80}\b[A-Z][a-z]+([A-Z]+[a-z]+)+: '
      - '^(Error:? )+[^:]{0,80}([`"][a-z][a-z0-9]*[_.][a-z0-9_.]+[`"]|`[a-z]+`|\b[a-z]+(_[a-z0-9]+)+\b)'
      - '\b(GET|PUT|POST|PATCH|DELETE) https?://'
    # The engine speaks in the same way of its own work.
    unless: '^[^:]*:?[^:]* (state|backend|workspaces?|modules?|plugins?|plan file|files?|directory|action)\b'

# Providers name the operation before the reason. A data source's operation is always `lookup`.
operations:
  # A verb must end as one, or `delete_after`, `Listener` and `Registry` would count.
  - name: delete
    signs: ['(?i)^(\* \S+ )?(Error:? )*[^:]{0,80}\b(delet|destroy|remov|detach|purg|uninstall)(e|ing|ion|al)?\b', '\(destroy\)', '\bDELETE ""']
    unless: '(?i)^(Error:? )*(creating|updating|modifying|putting|setting)\b'
  - name: write
    signs: ['(?i)^(\* \S+ )?(Error:? )*[^:]{0,80}\b(creat|updat|modif|upgrad|(putt?|add|attach|launch|install|patch|apply|authoriz|associat|register|enabl)(e|ing|ation)?\b)', '\b(POST|PUT|PATCH) ""']
    unless: '(?i)^(Error:? )*(reading|retrieving|describing|listing)\b'
  - name: read
    signs: ['(?i)^(\* \S+ )?(Error:? )*[^:]{0,80}\b(read|retriev|list|describ|gett?|fetch|refresh|flatten)(e|ing)?\b', '\bGET ""']
  # Without a verb, the name of the API's call tells.
  - name: delete
    signs: ['operation error [^:]+: Delete', '\bDeleteResource operation', 'Client#Delete']

# Words come before a status, since AWS and Azure answer nearly everything with 400 or 409.
# Google's operations end with a gRPC status, which they print as "Error code N".
# Quoted names and addresses are emptied to "" before these signs are tried.
classes:
  # A proxy or a gateway has answered with a web page in the API's place.
  - name: network
    signs: ["invalid character '<' looking for beginning of value"]
  # Go's runtime, the plugin protocol and the plugin libraries report these about the provider's own code.
  - name: bug
    signs:
      - 'interface conversion|nil pointer dereference|index out of range \[|slice bounds out of range|\breflect(\.[A-Z]|: )|: %!w\(<nil>\)'
      - 'Invalid address to set|got unconvertible type|source data must be an array|set item just set doesn.t exist|InternalValidate|AutoFlEx|(SetNew|ForceNew)\w*(: | only)'
      - '(Value|Element|Object|Map) Conversion Error|Missing Resource (Identity|State|Import State)|Unexpected Identity Change|Invalid Path Expression for Schema|(State|Plan|Config) (Read|Write) Error'
      - '(?i)failed to (load plugin schemas|instantiate provider |(obtain|read|retrieve) provider schema)|Could not load plugin|Incompatible (provider|API) version|\bplugin6?\.\(\*GRPCProvider\)|grpc: (received|trying to send) message larger|error while marshaling'
      - '(?i)Unable to (Read Previously Saved|Upgrade Resource|Convert) (State|Identity|Plan)|Failed to (decode|marshal|serialize|convert|upgrade|migrate) (\w+ ){0,3}(state|plan)\b|Invalid resource instance data in state|(upgrading|migrating) (\w+ )?state|missing expected [\[{]'
      - 'Failed to (morph|backfill|transform|assemble)\b|Failed to (update|extract|unmarshal) (proposed|prior|planned) (resource )?state|^Error: unsupported attribute "'
  # The provider copies an answer into the state argument by argument. A call that sets something has a status.
  - name: bug
    signs: ['^(\* \S+ )?([^:]{0,120}: ){0,3}([eE]rror |[fF]ailed |while )?([sS]etting|[fF]lattening) (`[a-z0-9_.]+`|""|[a-z0-9_.]+)( in state| error)?:', '^([^:]{0,120}: ){1,2}flattening ']
    unless: &answered '(?i)status ?(code)?[:= ]+[45]\d\d|(Error|Code:) [45]\d\d|\b[45]\d\d [A-Z]|api error|Exception:'
  # The provider and not the user shapes a request and reads its answer.
  - name: bug
    statuses: [411, 415]
    signs:
      - '\b(was|were) nil\b|\bNo \S+ block was returned|expected .{1,80} to be returned|(?i:\b(nil|empty) (response|output|(object |resource )?ID (was )?returned)|bad API response|cannot read .{1,120} ID$)'
      - 'InvalidHttpRequest|UnsupportedMediaType|is not a permitted key|Field is not defined on|Field \S+ doesn.t exist on type|Unknown name \S+ at .*Cannot find field'
      - "(?i)(unmarshall?ing|decoding|deserializing|parsing) (the )?(\\w+ )?response|deserialization failed|missing error information|unexpected state '',"
  # The user's own JSON and YAML go through the same decoder as an answer.
  - name: bug
    signs: ['cannot unmarshal \S+( \S+)? into Go (struct field|value)', 'parsing time .* cannot parse', 'json: unsupported (type|value)', 'invalid character .{1,8} looking for beginning of value']
    unless: '(?i)is invalid|invalid JSON|container.?definitions|polic(y|ies)|yaml|manifest|cannot be handled as|bad ?request|RFC3339|credentials|\bparsing|invalid value'
  # Only with azapi does the user choose the version of an API.
  - name: bug
    signs: ['InvalidApiVersion']
    unless: 'Api Version|RESPONSE 4'
  # A registry denies access to an image that does not exist.
  - name: workload
    signs: ['(?i)pull access denied|manifest (for \S+ )?(unknown|not found)']
  - name: throttled
    statuses: [429]
    signs: ['(?i)throttl|rate ?limit|too many (concurrent )?(requests|operations)|too many concurrent attempts']
    # Limits are also things that users declare, and so get wrong.
    unless: &rejects '\bInvalid(Parameter|Argument|Input|Value)|Validation(Error|Exception)|\bexpected \S+ to |must be'
  - name: quota
    signs:
      - '(?i)quota|limit ?(exceeded|reached)|(reached|exceeded) (\w+ ){0,4}(limit|max(imum)? (number|allowed))|(limit|maximum number of) .{0,60}(has been|was|is) (reached|exceeded)'
      - '(?i)insufficient ?(\w+ ?){0,3}(capacity|addresses)|out of (stock|capacity)|stockout|high demand|not enough (free |available )?(IP|capacity|resources)|resources? ?exhausted|IP_SPACE_EXHAUSTED'
      - 'Error code 8,|RESOURCE_EXHAUSTED|SubnetIsFull|OverconstrainedZonalAllocation|OverconstrainedAllocation'
    unless: 'resource_quota|\bexpected \S+ to |must be'
  # What an account must first accept, prove, buy or switch on is often reported as a bad request.
  - name: account
    signs:
      - '(?i)(terms|agreement|eula)\b.{0,60}\baccept|accept.{0,30}\b(terms|agreement|eula)\b|PurchaseValidationFailed|PurchaseEligibility|verify (the |your )?(ownership|account|domain)|(account|domain|address|identity) (is not|must be) verified'
      - '(?i)\b(subscription|account|tenant|project|organi[sz]ation)( \S+)? (is|has|was) not (been |yet |currently )*(allowed|enabled|registered|subscribed|eligible|onboarded|activated|licensed|entitled|a member)'
      - '(?i)not (\w+ )?(enabled|registered|available|supported) (for|on|in) (this|your|the current) (\w+ )??(subscription|tenant|organi[sz]ation)|not (enabled|available) (for|on|in) (this|your) (AWS )?(account|project)'
      - '(?i)(allow|white)-?listed|feature \S+ is not (enabled|registered)|FeatureNot(Enabled|Registered)|OfferRestricted|ProvisioningDisabled|provisioning is (restricted|disabled)|DisallowedByAzure|OrganizationsNotInUse|no default VPC'
      - '(?i)upgrade (to GitHub|your (plan|account|subscription))|requires? an? .{0,30}\blicen[sc]e|(no|not have an?) (\w+ ){0,3}licen[sc]e\b|not entitled|(API|service) (is not|has not been|must be) (enabled|activated)|enable (the )?(trusted|service) access|org(anization)? policy'
      - '(?i)\bnot (yet )?(eligible|onboarded|entitled|enrolled)\b|not enabled for (the )?consumer|\b(requires?|needs?|only available (for|in|with)) .{0,60}\b(enterprise|premium|paid|plus) (plan|edition|subscription)|not owned by (the current|this|your) account'
    unless: '(?i)(storage|service|automation|batch|cosmos ?db|database) account( \S+)? (is|has|was|must)'
  - name: denied
    statuses: [401, 402, 403, 407]
    signs:
      - '(?i)access ?(is )?denied|permission ?denied|unauthori[sz]ed|unauthenticated|not authori[sz]ed|insufficient ?(\w+ )?(privileges|permissions?|scopes)|(lacks?|missing) (\w+ ){0,3}permissions?\b|(verify|ensure|check|make sure) .{0,160}\b(has|have|granted) (\w+ ){0,4}(permissions?|access)\b'
      - '(?i)(does not|doesn.t|do not|don.t) have (\w+ ){0,3}(permission|access)|authentication (failed|required|error)|(failed|unable) to (authenticate|log ?in)|login failed|(token|credentials?) (\w+ ){0,2}(expired|invalid)|invalid (\w+ )?(token|credentials)|oauth2: |: forbidden$'
      - 'Error code (7|16),|Code: 40[13]\.|InvalidCredentials|Forbidden(Exception|Error)|OptInRequired|SubscriptionRequired|PendingVerification|(?i:(subscription|account) is not (allowed|enabled|registered|subscribed)|billing (account .{0,60})?(is not|is disabled|must be enabled))'
    # A file on the runner is not the cloud's, and a role that an entry passes to a service is the entry's choice.
    unless: '\b(open|mkdir|stat|exec) \S+: |(?i:(provided|execution) role)'
  - name: busy
    statuses: [412, 423]
    signs:
      - '(?i)(operation|update|request|deployment|change|modification)s? .{0,60}in ?progress|another (\w+ )?(operation|update|request)|concurrent(ly)? ?(\w+ )?(modif|updat|change|operation|request|write)|ongoing operation'
      - '(?i)the object has been modified|is (currently |still )?being (created|updated|modified|deleted|provisioned|terminated)|is busy|Error code 10,|resourceNotReady|resource "" is not ready|in (an? )?(updating|pending|transitioning) state'
  - name: server
    statuses: [408, 500, 502, 503, 504]
    signs:
      - '(?i)internal ?(server|service|execution|operation)? ?(error|failure|exception)|service ?(is )?(currently |temporarily )?unavailable|temporarily unavailable|backend ?error|bad ?gateway|gateway ?time-?out|server ?(busy|timeout)'
      - '(?i)an unexpected error (has )?occurred|unknown service error|response did not contain a body|etcdserver: leader changed|Error code (13|14),|code = (Unavailable|Internal)'
  - name: server
    signs: ['(?i)(try|retry)( \w+){0,2} (again )?later|please (retry|try again)\.?("|$)']
    unless: *rejects
  - name: network
    signs: ['\bdial (tcp|udp)|request send failed|send request failed|proxyconnect|remote error: tls|: unexpected EOF$|stream error: |failed calling webhook|(?i:connection (refused|closed|was reset))|NetworkFailure|[cC]annot connect to|\bCode: 50[234]\.']
  # A provider that waits for an object, or reads it back, has already been told that it exists.
  - name: unseen
    signs:
      - '(?i)couldn.t find resource \(\d+ retries\)|eventual(ly)? consisten|waiting for .*: (couldn.t find resource|empty result)$'
      - '(?i)(\bafter (its )?(creat|updat)\w+|(newly|just)[ -]created):? .*(not ?found|\b404\b|does not exist|couldn.t find)|not found after\b'
      - '(?i)^(error:? )*creating [^:]*: (error )?(trying to read|reading|retrieving) [^:]*state: .*\b404\b'
      # Google makes a service's own account on first use.
      - '\bservice-\d+@\S+\.gserviceaccount\.com (does not exist|not found)'
    # Azure polls "after Create" for the outcome, which may be that a reference is wrong.
    unless: 'polling after'
  - name: exists
    signs:
      - '(?i)already ?(exists?|in ?use|(been )?(taken|used|claimed|allocated|reserved|configured|associated|attached|registered|created|enabled|owned|assigned|subscribed)|a member|present|scheduled for deletion)|there is already an?\b|already (has|have|contains) |has been taken|not idempotent'
      - '(?i)\bname( \S+)? (is )?(not available|unavailable|taken)|NameNotAvailable|NameUnavailable|(same|this|that) name exists|soft.?deleted|recently deleted|DeletedRecently|in (a )?deleted (but recoverable )?state'
      - 'Error code 6,|\.Duplicate\b|Duplicate\w+(Exception)?:|[a-z]Exists(Exception|Fault)?:'
    unless: 'NotExists'
  - name: used
    signs: ['[a-z]InUse|\bInUse', '(?i)\b(is|are|still|currently) (already )?(in use|being used|used by|referenced by|attached to)|still (using|uses?) |not empty|has dependen|dependent (object|resource)|depends? on it|has (\w+ ){0,2}(attached|associated|child|nested) |cannot be deleted (while|because|until|since|as)|\b(delete|remove|detach|undeploy|disable) (all|the) .{0,120}\b(first|before)\b']
  - name: workload
    signs: ['(?i)container failed to start|build failed|failed on loading user code|failure when processing extension|deployment circuit breaker|failed to roll ?out|failed to join the kubernetes cluster|(failed|failing) (its |the )?(health ?check|(startup|readiness|liveness) probe)']
  - name: slow
    signs: ['(?i)timeout while waiting|timed out (waiting|while)|waiting for rollout|exceeded its progress deadline|did not (become|stabili[sz]e)|not (yet )?(ready|in complete state)|ProvisioningTimedOut|NotStabilized|ServiceTimeout|Error code 4,|(operation|request|polling) (has )?timed out|exceeded (max )?wait (time|attempts)|deadline.?exceeded']
  - name: state
    signs:
      - '(Invalid|Incorrect)\w*(State|Status)(Fault|Exception)?\b|\b(CREATE|UPDATE|DELETE)_FAILED\b|ROLLBACK_(COMPLETE|FAILED)|FAILED_PRECONDITION|failedPrecondition|Error code 9,|(ResourceNot|Not)Ready(Exception|Fault)?:'
      - '(?i)unexpected state|not in (an? |the )?(\w+|\S\w+\S|"") (state|status)|ProvisioningState.{0,5}Failed|(marked|scheduled) for deletion|pending deletion|in (an?|the) (error|failed|invalid|terminal|inconsistent) (\w+ )?state|precondition check failed|(terminated|ended|finished) (with|in) (the )?(state|status)|(certificate|key|secret|trial|lease) (has |is )(expired|been revoked|disabled)'
      - '\bhas (the )?(status|state) "[A-Z]|\b(is|was) (currently |still )?in (the )?((state|status):? \S?[A-Z"]|\S+ (state|status)\b)|\b(in|from) (its|the|their) current (state|status)\b|\b[cC]urrent (state|status)( is|:) '
      - '(?i)\b(instance|cluster|server|database|machine|vm|key|version)( \S+)? is (currently )?(not (running|active)|stopped|deallocated|suspended|paused|destroyed)|(no|not (contain|have) any) (enabled|active|healthy) '
      - '(?i)field manager conflict|Apply failed with \d+ conflict'
    # A service that asks for another choice objects to the value.
    unless: '\b(Choose|Specify) (a|an|another)\b'
  # Some providers ask for a report of every error, even of one that their API returned.
  - name: bug
    signs: ['(?i)(report(ed)? .{0,30}(to|in)|contact) the provider.?s? (developer|maintainer|own issue)']
    unless: *answered
  - name: missing
    statuses: [404]
    signs: ['(?i)not ?(be )?found|no ?such|(does not|doesn.t|do not) exist|(could ?not|couldn.t|cannot|can.t|unable to|failed to) (find|locate|resolve to)|no matches for kind|\bno (\w+ ){1,4}(found|matched)|no matching|empty result|not present|did not recognize|Code: 404\.|(?-i:NonExistent)|InvalidResourceReference|Error code 5,']
  - name: invalid
    statuses: [400, 413, 422]
    signs:
      - '(?i)invalid|malformed|bad ?request|validation|unsupported|unrecognized|illegal|immutable|unknown field|duplicate|overlap|error validating|Error code (3|11),|Code: 400\.'
      - '(?i)incompatible|not compatible|mismatch|incorrect|out of (the )?range|mutually exclusive|deprecated|no longer (supported|available|allowed)|is not available (in|for)|\bis (reserved|empty|read-?only)|unknown (\w+ )?(key|type|value|attribute|property|parameter|argument)|exceeds|syntax error|NotUpdatable|(Not|Un)(Supported|Allowed)|too many results|more than one'
      - '(?i)\bnot (a |an )?(valid|supported|allowed|permitted|set|specified)|(isn.t|aren.t) (a )?(valid|supported|allowed)|(does not|doesn.t) (support|match|allow|accept)|\b(must|should|needs? to)\b|\bexpected\b|\brequire[sd]\b|conflicts with'
      - '(?i)(cannot|can.t|can not|can only|may not|may only) (be|contain|have|specify|set|use|change|exceed|start|end|begin)|\bonly .{0,80}(allowed|supported)|too (long|short|large|many)|(longer|shorter|greater|less) than|at (least|most)|missing|(parsing|parse)\b'
  - name: conflict
    statuses: [409]
    signs: ['\b(Resource)?Conflict(Exception)?\b']
  # A slip in formatting, or a success taken for a failure, counts only if the error names no cause.
  - name: bug
    signs:
      - '(?i)%!\w?\((<nil>|MISSING|EXTRA|\S+=)|\binternal-error:|should (never|not) happen'
      - '(unexpected status|RESPONSE|responding to request: StatusCode=) ?20\d\b'
    unless: '"Failed"|last error: '
