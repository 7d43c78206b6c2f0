- id: too-many-requests
  category: throttle
  owner: cloud
  transient: true
  signs: ['(?i)too many requests', '(StatusCode[:=]|[sS]tatus( code)?:?|Error|HTTP) ?429\b', '\]\[429\]', 'client rate limiter Wait returned an error: rate:']
  retry: ['(?i)429 Too Many Requests', '\]\[429\]']
  summary: a service is limiting the rate of requests
  fix: Run it again; if it recurs, lower `--parallelism`.
  runbook: limits

- id: certificate
  category: network
  owner: cloud
  signs: ['x509: certificate']
  summary: a server's certificate is not trusted
  fix: If a proxy inspects TLS, name its CA in SSL_CERT_FILE; else check the address and the certificate.
  runbook: limits

# An empty part of a host name is a region or a name that the declaration left empty.
- id: incomplete-host
  category: yaml
  owner: yaml
  signs: ['\blookup ([-.][a-z]|[a-z0-9.-]+\.\.[a-z])']
  summary: a host name has an empty part
  fix: Set the region, location or name that is missing from the host in the error.
  runbook: yaml-errors

- id: dns
  category: network
  owner: cloud
  transient: true
  signs: ['no such host', 'server misbehaving', '(?i)temporary failure in name resolution']
  retry: ['server misbehaving', '(?i)temporary failure in name resolution']
  summary: a host name could not be resolved
  fix: Run it again; if it recurs, check the name, and the runner's DNS for private endpoints.
  runbook: limits

- id: connection-lost
  category: network
  owner: cloud
  transient: true
  signs: ['connection reset by peer', 'forcibly closed by the remote host', '": (unexpected )?EOF', '(Get|Post|Put|Patch|Delete) https?://\S+: (unexpected )?EOF', 'write: broken pipe', 'http2: (client connection lost|server sent GOAWAY)']
  summary: a connection broke
  fix: Run it again.
  runbook: limits

- id: unreachable
  category: network
  owner: cloud
  transient: true
  signs: ['connect: (connection refused|network is unreachable|no route to host)', 'connectex: ']
  retry: []
  summary: a service cannot be reached
  fix: Run it again; if it recurs, check its address, and the runner's proxy and firewall.
  runbook: limits

# A request that times out names its address. Without one, the provider was waiting for pods.
- id: workload-deadline
  category: yaml
  owner: yaml
  signs: ['context deadline exceeded']
  when: { provider: [helm, kubernetes] }
  unless: 'https?://|cluster unreachable'
  summary: the workload did not become ready in time
  fix: Read the events and logs of its pods; if it is only slow, raise its timeout.
  runbook: yaml-errors

- id: timeout
  category: network
  owner: cloud
  transient: true
  signs: ['TLS handshake timeout', 'i/o timeout', 'context deadline exceeded', 'Client\.Timeout exceeded', 'connection timed out', 'etcdserver: request timed out']
  # The other signs also end a search for credentials, which no retry helps.
  retry: ['TLS handshake timeout', 'etcdserver: request timed out']
  summary: a request timed out
  fix: Run it again; if it recurs, check the runner's proxy and firewall.
  runbook: limits

- id: server-error
  category: network
  owner: cloud
  transient: true
  signs: ['(StatusCode[:=]|[sS]tatus( code)?:?|Error|HTTP) ?50[0234]\b', '\b50[0234] (Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time-?out|Server Error)', '\]\[50[0234]\]', 'server is currently unable to handle the request']
  # AWS reports a lack of capacity as 500.
  retry: ['(StatusCode[:=]|status|Error) ?50[234]\b', '\b50[234] (Bad Gateway|Service Unavailable|Gateway Time-?out)']
  summary: the service failed on its own side
  fix: Run it again; if it recurs, read the service's status page.
  runbook: limits
