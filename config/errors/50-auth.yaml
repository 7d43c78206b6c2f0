# Before the network and locks: a search for credentials can end in a timeout, and a lock can be denied.

- id: oidc-permission
  category: auth
  owner: cloud
  signs: ['Unable to get ACTIONS_ID_TOKEN_REQUEST_(URL|TOKEN)']
  summary: the job may not ask GitHub for an OIDC token
  fix: 'Add `id-token: write` to the job''s `permissions`.'
  runbook: wrong-credentials

- id: azure-federation
  category: auth
  owner: cloud
  signs: ['AADSTS70021\d?\b', 'AADSTS70025\b']
  summary: Entra ID has no federated credential for this workflow
  fix: Add one to the application, with the subject that the error shows.
  runbook: wrong-credentials

- id: azure-secret
  category: auth
  owner: cloud
  signs: ['AADSTS70002(15|22)\b']
  summary: the Azure client secret is wrong or has expired
  fix: Make a new secret, and put its value, not its ID, into ARM_CLIENT_SECRET.
  runbook: wrong-credentials

- id: azure-sign-in
  category: auth
  owner: cloud
  signs: ['AADSTS\d+', '(Invalid|Expired)AuthenticationToken', '\bAuthenticationFailed']
  summary: Azure refused the sign-in
  fix: Check ARM_TENANT_ID, ARM_CLIENT_ID and the credential; `y-iac doctor` says where each came from.
  runbook: wrong-credentials

- id: azure-no-credentials
  category: auth
  owner: cloud
  signs: ['could not configure (AzureCli|MSI) Authorizer', '(run|log-in with) .az login.', 'ManagedIdentity(Authorizer|Credential)', 'DefaultAzureCredential', 'metadata/identity/oauth2/token', 'could not parse Azure CLI version']
  summary: no Azure credentials were found
  fix: Set ARM_CLIENT_ID, ARM_TENANT_ID and ARM_SUBSCRIPTION_ID, with ARM_USE_OIDC or ARM_CLIENT_SECRET.
  runbook: wrong-credentials

- id: azure-storage-denied
  category: auth
  owner: cloud
  signs: ['AuthorizationFailure', 'AuthorizationPermissionMismatch', 'KeyBasedAuthenticationNotPermitted', 'request is not authorized to perform this operation']
  summary: the storage account refused this identity or this network
  fix: Grant Storage Blob Data Contributor on the container, and let the runner through the account's firewall.
  runbook: wrong-credentials

- id: azure-denied
  category: auth
  owner: cloud
  signs: ['AuthorizationFailed', 'Authorization_RequestDenied', 'ForbiddenBy(Rbac|Policy|Firewall)', 'does not have (secrets|keys|certificates) \w+ permission']
  summary: the Azure identity lacks a role
  fix: Assign a role with the action that the error names, at that scope.
  runbook: wrong-credentials

- id: azure-registration
  category: auth
  owner: cloud
  signs: ['MissingSubscriptionRegistration', 'SubscriptionNotRegistered', 'not registered to use namespace']
  summary: the subscription is not registered for a resource provider
  fix: Have its owner run `az provider register --namespace` with the name in the error.
  runbook: wrong-credentials

- id: azure-subscription
  category: auth
  owner: cloud
  signs: ['SubscriptionNotFound', 'InvalidSubscriptionId', 'ReadOnlyDisabledSubscription']
  summary: the Azure subscription is unknown to this identity, or disabled
  fix: Check ARM_SUBSCRIPTION_ID and the provider's `subscription_id`.
  runbook: wrong-credentials

- id: cloud-policy
  category: auth
  owner: cloud
  signs: ['RequestDisallowedByPolicy', 'explicit deny in a service control policy', '[cC]onstraint .?constraints/\S+ violated', '\bScopeLocked']
  summary: a policy of the cloud organisation forbids this
  fix: Change the entry to meet the policy that the error names, or ask its owner for an exemption.
  runbook: wrong-credentials

# The provider reports this below a headline about missing credentials, and a transient entry would lose to that.
- id: aws-sts-unreachable
  category: network
  owner: cloud
  signs: ['(?i:no valid credential sources|^(AWS )?Error: failed to refresh cached credentials).*(request send failed|send request failed|dial tcp|proxyconnect|TLS handshake timeout|(STS|SSO)\b.*deadline exceeded)']
  # A runner without credentials ends its search at the metadata service of an instance or a container.
  unless: '(?i)imds|EC2Metadata|EC2RoleRequestError|169\.254\.|fd00:ec2:'
  summary: AWS's sign-in service cannot be reached, so the credentials could not be checked
  fix: Check the region, any endpoint set for STS, and the runner's DNS, proxy and firewall; then run it again.
  runbook: limits

- id: aws-no-credentials
  category: auth
  owner: cloud
  signs: ['(?i)no valid credential sources', 'NoCredentialProviders', 'no EC2 IMDS role found', 'cached credentials.*operation error ec2imds', 'failed to get shared config profile']
  summary: no AWS credentials were found
  fix: Set AWS_ROLE_ARN for OIDC, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  runbook: wrong-credentials

- id: aws-assume-role
  category: auth
  owner: cloud
  signs: ['(?i)not authorized to perform:? sts:AssumeRole', 'InvalidIdentityToken', 'Cannot assume IAM Role']
  summary: the AWS role cannot be assumed
  fix: Let the role's trust policy accept this repository, branch or environment.
  runbook: wrong-credentials

- id: aws-expired
  category: auth
  owner: cloud
  signs: ['ExpiredToken', 'RequestExpired', 'SSO session has expired']
  summary: the AWS session has expired
  fix: Sign in again, or give the role a session that outlasts the apply.
  runbook: wrong-credentials

- id: aws-bad-key
  category: auth
  owner: cloud
  signs: ['InvalidClientTokenId', 'InvalidAccessKeyId', 'SignatureDoesNotMatch', 'UnrecognizedClientException', '\bAuthFailure']
  summary: AWS does not accept the access key
  fix: Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and that the region is enabled.
  runbook: wrong-credentials

- id: aws-wrong-account
  category: auth
  owner: cloud
  signs: ['AWS account ID not allowed']
  summary: the credentials belong to another AWS account
  fix: Use the role of the account that `allowed_account_ids` names.
  runbook: wrong-credentials

- id: backend-denied
  category: auth
  owner: cloud
  signs: ['(?i:refreshing state|loading state|existing workspaces|state lock|Unable to access object).*(StatusCode[:=] ?403|status code: 403|Error 403|status 403|AccessDenied)']
  summary: the backend refused access to the state
  fix: Let the backend's identity list, read and write below the `prefix`; `y-iac doctor` says which identity that is.
  runbook: wrong-credentials

- id: aws-denied
  category: auth
  owner: cloud
  signs: ['\bAccessDenied(Exception)?\b:', '\(AccessDenied(Exception)?\)', 'UnauthorizedOperation', 'is not authorized to perform', 'StatusCode: 403']
  when: { provider: [aws, none] }
  summary: the AWS identity lacks a permission
  fix: Allow the action that the error names in the role's policy.
  runbook: wrong-credentials

- id: gcp-no-credentials
  category: auth
  owner: cloud
  signs: ['could not find default credentials', 'No credentials loaded']
  summary: no Google credentials were found
  fix: Run google-github-actions/auth first, or set GOOGLE_CREDENTIALS.
  runbook: wrong-credentials

- id: gcp-bad-credentials
  category: auth
  owner: cloud
  signs: ['invalid_grant', 'googleapi: Error 401', 'rejected by the attribute condition', '"invalid_target"']
  summary: Google does not accept the credentials
  fix: Renew the key or token; under OIDC, check the provider's attribute condition.
  runbook: wrong-credentials

- id: gcp-api-disabled
  category: auth
  owner: cloud
  signs: ['accessNotConfigured', 'SERVICE_DISABLED', 'has not been used in project', 'BILLING_DISABLED']
  summary: an API or billing is not enabled in the Google project
  fix: Enable what the error names, wait a few minutes, and run it again.
  runbook: wrong-credentials

- id: gcp-denied
  category: auth
  owner: cloud
  signs: ['Error 403: .*(?i:permission|does not have \S+ access)', 'PERMISSION_DENIED', 'code = PermissionDenied']
  summary: the Google identity lacks a permission
  fix: Grant a role with the permission that the error names.
  runbook: wrong-credentials

- id: github-bad-token
  category: auth
  owner: cloud
  signs: ['Bad credentials', '401 Requires authentication']
  summary: GitHub does not accept the token
  fix: Renew GH_TOKEN.
  runbook: wrong-credentials

# Without a token that works, the provider takes its owner for a user with no name.
- id: github-anonymous
  category: auth
  owner: cloud
  signs: ['context of an organization, "" is a user']
  summary: the GitHub provider is not signed in
  fix: Set or renew GH_TOKEN, and give the provider an `owner`.
  runbook: wrong-credentials

- id: github-denied
  category: auth
  owner: cloud
  signs: ['Resource not accessible by', 'Must have admin rights', 'protected by organization SAML enforcement']
  summary: the GitHub token lacks a permission
  fix: Grant it in the job's `permissions` or to the app, and authorise the token for the organisation.
  runbook: wrong-credentials

- id: grafana-bad-token
  category: auth
  owner: cloud
  signs: ['\]\[401\]', '(?i)invalid API key', 'status: 401, body', 'Grafana client is required']
  summary: Grafana does not accept the token
  fix: Put a service account's token into GRAFANA_AUTH, and check GRAFANA_URL.
  runbook: wrong-credentials

- id: grafana-denied
  category: auth
  owner: cloud
  signs: ['\]\[403\]', 'need additional permissions to perform this action', 'status: 403, body']
  summary: the Grafana service account lacks a permission
  fix: Give it the permission that the error names.
  runbook: wrong-credentials

- id: kubernetes-no-config
  category: auth
  owner: cloud
  signs: ['no configuration has been provided', 'REST client: no client config', '"http://localhost/(api|version)\S*": dial tcp', 'getting credentials: exec']
  summary: the Kubernetes or Helm provider has no credentials for a cluster
  fix: Set KUBE_CONFIG_PATH, or the provider's `host` and `token`.
  runbook: wrong-credentials

- id: kubernetes-bad-token
  category: auth
  owner: cloud
  signs: ['asked for the client to provide credentials', '^Error: Unauthorized$', '(cluster unreachable|\w"?): Unauthorized$', 'must be logged in to the server']
  summary: the cluster does not accept the credentials
  fix: Renew the token or kubeconfig, and check that the cluster knows this identity.
  runbook: wrong-credentials

- id: kubernetes-denied
  category: auth
  owner: cloud
  signs: ['is forbidden: User "[^"]+" cannot', 'attempting to grant RBAC permissions']
  summary: the Kubernetes identity lacks a permission
  fix: Bind it to a role with the verb and resource that the error names.
  runbook: wrong-credentials

- id: unauthorized
  category: auth
  owner: cloud
  signs: ['\b401:? \(?(401 )?Unauthorized']
  summary: a service does not accept the credentials
  fix: Renew them; `y-iac doctor` says where each came from.
  runbook: wrong-credentials
