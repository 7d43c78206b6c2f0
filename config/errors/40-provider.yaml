# Before authorization and the network: a registry that cannot be reached is the platform's to mend.

- id: provider-checksum
  category: provider
  owner: platform
  signs: ['match any of the checksums', 'archive has incorrect checksum', 'checksum list has (unexpected|no) SHA-256', 'authentication signature from unknown issuer', 'text file busy']
  summary: a provider's package does not match its recorded checksum
  fix: If a lock file is committed, add the runner's hashes with the engine's `providers lock -platform=linux_amd64`; otherwise clear the provider cache.
  runbook: bad-release

- id: provider-lock-file
  category: provider
  owner: platform
  signs: ['locked provider \S+ \S+ does not match', 'Inconsistent dependency lock file', 'Required plugins are not installed', 'Plugin reinitialization required', 'Provider dependency changes detected']
  summary: the lock file does not agree with the providers that are asked for
  fix: Update `.terraform.lock.hcl` with `tofu init -upgrade`, and commit it.
  runbook: bad-release

# The engine looks under `hashicorp/` for a provider that a module uses without naming its source.
- id: provider-source
  category: yaml
  owner: yaml
  signs: ['does not have a provider named .*Did you intend to use']
  summary: a provider is asked for under the wrong source
  fix: Give the `source` that the error suggests, in config.yaml and in each module that uses the provider.
  runbook: yaml-errors

- id: provider-version
  category: provider
  owner: platform
  signs: ['no available releases match', 'does not have a provider named', 'does not have a package available for your current platform', 'was not found in any of the search locations', 'Invalid provider registry host']
  summary: the registry has no such provider or version
  fix: Check the provider's `source` and `version` in config.yaml and in the catalog.
  runbook: bad-release

- id: provider-download
  category: provider
  owner: platform
  transient: true
  signs: ['Failed to (install provider|query available provider packages|resolve provider packages)', 'Error accessing remote module registry', 'Registry service unreachable']
  retry: ['could not connect to \S+ failed to request discovery document', 'could not query provider registry']
  summary: a provider could not be downloaded
  fix: Run it again; if it recurs, check the runner's way to the registry or mirror.
  runbook: limits

- id: module-download
  category: provider
  owner: platform
  transient: true
  signs: ['(Failed to download module|error downloading) .*(Could not resolve host|(?i:timed out|timeout|connection reset)|error: 5\d\d|response code: 5\d\d)']
  retry: ['Could not resolve host']
  summary: a module could not be downloaded
  fix: Run it again; if it recurs, check the runner's way to the module's host.
  runbook: limits

- id: module-login
  category: auth
  owner: platform
  signs: ['(Failed to download module|error downloading|git exited with 128:) .*(could not read (Username|Password) for|Authentication failed for|Permission denied \(publickey|Host key verification failed|cannot run ssh)']
  summary: git could not sign in to a module's host
  fix: Give Y_IAC_GIT_TOKENS a line `HOST=TOKEN` for that host, with a token that can read the repository.
  runbook: wrong-credentials

- id: module-ref
  category: provider
  owner: platform
  signs: ['Failed to download module', 'Unresolvable module version constraint', 'Error: Module not found', 'pathspec \S+ did not match any file', 'invalid ref: ', 'Remote branch \S+ not found']
  summary: a module's source or ref does not exist, or may not be read
  fix: Check its `_source` and `_version`, and that the token in Y_IAC_GIT_TOKENS can read that repository.
  runbook: bad-release

- id: provider-crash
  category: provider
  owner: platform
  signs: ['Plugin did not respond', 'plugin crashed', 'Stack trace from the \S+ plugin', 'goroutine \d+ \[running\]', 'fatal error: concurrent map', 'Error: rpc error: code = Unavailable desc = transport is closing', '\bpanic: ', '(TERRAFORM|OPENTOFU) CRASH', 'Unrecognized remote plugin message', 'timeout while waiting for plugin to start']
  summary: a provider or the engine crashed
  fix: Pin the last version that worked, and report the crash to its makers.
  runbook: bad-release

- id: provider-inconsistent
  category: provider
  owner: platform
  signs: ['Provider produced (inconsistent|invalid|null)', 'Provider returned invalid result object', 'produced an (unexpected|invalid) new value']
  summary: a provider did something other than it had planned
  fix: Plan again to see where things stand, and pin the last provider version that worked.
  runbook: bad-release

# The engine and the plugin libraries say this only where no configuration can be at fault.
- id: admitted-bug
  category: provider
  owner: platform
  signs:
    - '(?i)\b(is|always|typically|indicative of) an? (serious )?(bug|error|issue|problem) (in|with|within) (the |a )?(terraform |combined |resource )?(provider|plugin|terraform|opentofu|resource implementation)\b'
    - '(?i)\bthis is (always )?a bug( and|[.,;])'
  # Some providers add such a plea to every error that their API returns.
  unless: '(?i)\b(if (you \w+ )?(that )?(this|it|there)|whether (this|it)) is an? '
  fix: Pin the last version of the provider or the engine that worked, and report the error to its makers.
  runbook: bad-release

- id: import-unsupported
  category: provider
  owner: platform
  signs: ["(doesn't|does not) support import", 'Resource Import Not Implemented']
  summary: the provider cannot import this type of resource
  fix: Use a version of the provider that can, or leave the import out and create the object anew.
  runbook: import

# A refresh sends only what the provider itself stored, so a malformed request is its own.
- id: refresh-rejected
  category: provider
  owner: platform
  signs: ['(reading|listing tags for) [^:]+ \(.*\b(Validation(Error|Exception)|InvalidParameter\w*|InvalidAction|Un(known|supported)(Operation|Argument)\w*):', 'missing required field, \w+Input\.']
  when: { provider: [aws], operation: [read], class: [invalid], source: [block] }
  summary: AWS rejects the request with which the provider reads the object
  fix: If the object is being imported, check its ID; otherwise pin the last provider version that worked.
  runbook: bad-release
