# Where each service's providers and backend find their credentials. Sources are tried in order, which
# is the order that the provider itself follows. A source is used when each line of `needs` holds. A
# line has alternatives, joined by `or`:
#
#   NAME              the variable is set           config.a.b        the provider or backend has this setting
#   NAME=text         the variable is this text     config.a=text     the setting is this text
#   NAME!=text        it is anything else, or unset ~/path            the file exists
#   file:NAME         the variable names a file     program:name      the program is on PATH
#   managed_identity  `credentials.managed_identity` is on
#
# `set` gives the engine variables that the environment lacks. `pass` gives it variables that children
# do not get otherwise, each from the first of its names that is set.

aws:
  title: AWS
  providers: [hashicorp/aws, hashicorp/awscc]
  fix: >-
    Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. For OIDC in Actions, set AWS_ROLE_ARN and give the
    job `id-token: write`. To use the machine's role, set `credentials.managed_identity: true`.
  no_metadata: { AWS_EC2_METADATA_DISABLED: "true" }
  backend:
    type: s3
    options:
      AWS_ACCESS_KEY_ID: access_key
      AWS_SECRET_ACCESS_KEY: secret_key
      AWS_SESSION_TOKEN: token
      AWS_PROFILE: profile
      AWS_ROLE_ARN: assume_role.role_arn
  sources:
    - name: access keys
      needs: [config.access_key, config.secret_key]
      decisive: true
    - name: a web identity
      needs: [config.assume_role_with_web_identity]
    - name: a profile
      needs: [config.profile]
    - name: access keys
      needs: [AWS_ACCESS_KEY_ID or AWS_ACCESS_KEY, AWS_SECRET_ACCESS_KEY or AWS_SECRET_KEY]
    - name: a web identity
      needs: ["file:AWS_WEB_IDENTITY_TOKEN_FILE", AWS_ROLE_ARN]
    - name: OIDC
      needs: [AWS_ROLE_ARN, ACTIONS_ID_TOKEN_REQUEST_URL]
      token_file: AWS_WEB_IDENTITY_TOKEN_FILE
    - name: a profile
      needs: [AWS_PROFILE or AWS_DEFAULT_PROFILE]
    - name: the default profile
      needs:
        - >-
          config.shared_credentials_files or config.shared_credentials_file or config.shared_config_files or
          file:AWS_SHARED_CREDENTIALS_FILE or file:AWS_CONFIG_FILE or ~/.aws/credentials or ~/.aws/config
    - name: the container's role
      needs: [AWS_CONTAINER_CREDENTIALS_RELATIVE_URI or AWS_CONTAINER_CREDENTIALS_FULL_URI]
    - name: the machine's role
      needs:
        - managed_identity or AWS_EC2_METADATA_DISABLED=false or config.skip_metadata_api_check=false
        - AWS_EC2_METADATA_DISABLED!=true
      set: { AWS_EC2_METADATA_DISABLED: "false" }
    - name: not checked
      needs: [config.skip_credentials_validation]

azure:
  title: Azure
  providers: [hashicorp/azurerm, hashicorp/azuread, azure/azapi]
  fix: >-
    Set ARM_CLIENT_ID, ARM_TENANT_ID and ARM_SUBSCRIPTION_ID, with ARM_CLIENT_SECRET or, for OIDC in Actions, the job
    permission `id-token: write`. `az login` serves outside the container. To use the machine's identity, set
    `credentials.managed_identity: true`.
  no_metadata: { ARM_USE_MSI: "false" }
  backend:
    type: azurerm
    options:
      ARM_CLIENT_ID: client_id
      ARM_CLIENT_SECRET: client_secret
      ARM_CLIENT_CERTIFICATE_PATH: client_certificate_path
      ARM_CLIENT_CERTIFICATE_PASSWORD: client_certificate_password
      ARM_TENANT_ID: tenant_id
      ARM_SUBSCRIPTION_ID: subscription_id
      ARM_ACCESS_KEY: access_key
      ARM_SAS_TOKEN: sas_token
      ARM_USE_OIDC: use_oidc
      ARM_USE_AZUREAD: use_azuread_auth
    overruled_by: [ARM_ACCESS_KEY, ARM_SAS_TOKEN, ARM_CLIENT_SECRET]
  sources:
    - name: a storage key
      needs: [config.access_key or ARM_ACCESS_KEY]
      backend_only: true
    - name: a SAS token
      needs: [config.sas_token or ARM_SAS_TOKEN]
      backend_only: true
    - name: a service principal
      needs:
        - &client config.client_id or config.client_id_file_path or ARM_CLIENT_ID or file:ARM_CLIENT_ID_FILE_PATH
        - >-
          config.client_secret or config.client_secret_file_path or config.client_certificate or
          config.client_certificate_path or ARM_CLIENT_SECRET or file:ARM_CLIENT_SECRET_FILE_PATH or
          ARM_CLIENT_CERTIFICATE or file:ARM_CLIENT_CERTIFICATE_PATH
        - &tenant config.tenant_id or ARM_TENANT_ID
    - name: OIDC
      needs:
        - >-
          config.oidc_token or config.oidc_token_file_path or config.oidc_request_url or ARM_OIDC_TOKEN or
          file:ARM_OIDC_TOKEN_FILE_PATH or ARM_OIDC_REQUEST_URL or SYSTEM_OIDCREQUESTURI
        - &oidc config.use_oidc or ARM_USE_OIDC!=false
        - *client
      set: { ARM_USE_OIDC: "true" }
    - name: a workload identity
      needs: [config.use_aks_workload_identity or ARM_USE_AKS_WORKLOAD_IDENTITY=true]
    - name: the machine's identity
      needs: [config.use_msi or ARM_USE_MSI=true]
    - name: OIDC
      needs: [*client, *tenant, ACTIONS_ID_TOKEN_REQUEST_URL, *oidc]
      set: { ARM_USE_OIDC: "true" }
      # The provider asks for a token whenever it needs one, so none goes stale.
      pass:
        ACTIONS_ID_TOKEN_REQUEST_URL: [ACTIONS_ID_TOKEN_REQUEST_URL]
        ACTIONS_ID_TOKEN_REQUEST_TOKEN: [ACTIONS_ID_TOKEN_REQUEST_TOKEN]
    - name: the Azure CLI's login
      needs:
        - AZURE_CONFIG_DIR or ~/.azure/azureProfile.json
        - program:az
        - config.use_cli or ARM_USE_CLI!=false
    - name: the machine's identity
      needs: [managed_identity, ARM_USE_MSI!=false]
      set: { ARM_USE_MSI: "true" }

gcp:
  title: GCP
  providers: [hashicorp/google, hashicorp/google-beta]
  fix: >-
    Set GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN. For OIDC in Actions, run
    google-github-actions/auth after the checkout. To use the machine's account, set `credentials.managed_identity: true`.
  backend:
    type: gcs
    options:
      GOOGLE_CREDENTIALS: credentials
      GOOGLE_APPLICATION_CREDENTIALS: credentials
      GOOGLE_OAUTH_ACCESS_TOKEN: access_token
      GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: impersonate_service_account
    overruled_by: [GOOGLE_OAUTH_ACCESS_TOKEN]
  sources:
    - name: an access token
      needs: [config.access_token or GOOGLE_OAUTH_ACCESS_TOKEN]
    - name: a key or a federated identity
      needs: [config.credentials or GOOGLE_BACKEND_CREDENTIALS]
      backend_only: true
    - name: a key or a federated identity
      needs:
        - >-
          config.credentials or config.external_credentials or file:GOOGLE_CREDENTIALS or GOOGLE_CREDENTIALS or
          GOOGLE_CLOUD_KEYFILE_JSON or GCLOUD_KEYFILE_JSON or file:GOOGLE_APPLICATION_CREDENTIALS
    - name: gcloud's login
      needs: [~/.config/gcloud/application_default_credentials.json]
    - name: an emulator
      needs: [STORAGE_EMULATOR_HOST]
      backend_only: true
    - name: the machine's account
      needs: [managed_identity or GCE_METADATA_HOST]
      set: { Y_IAC_MANAGED_IDENTITY: "true" }

github:
  title: GitHub
  providers: [integrations/github, hashicorp/github]
  fix: Set GH_TOKEN or GITHUB_TOKEN, or configure `app_auth`.
  reads_anonymously: true
  sources:
    - name: a token
      needs: [config.token]
    - name: an app
      needs: [config.app_auth]
    - name: a token
      needs: [GITHUB_TOKEN or GH_TOKEN]
      pass: { GITHUB_TOKEN: [GITHUB_TOKEN, GH_TOKEN] }
    - name: an app
      needs: [GITHUB_APP_ID, GITHUB_APP_INSTALLATION_ID, GITHUB_APP_PEM_FILE]
    - name: the GitHub CLI's login
      needs: [GH_CONFIG_DIR or ~/.config/gh/hosts.yml, "program:gh or GH_PATH"]

jfrog:
  title: JFrog
  providers: [jfrog/artifactory, jfrog/platform, jfrog/project, jfrog/xray]
  fix: Set JFROG_URL and JFROG_ACCESS_TOKEN.
  sources:
    - name: a token
      needs:
        - config.url or JFROG_URL or ARTIFACTORY_URL or XRAY_URL or PROJECT_URL
        - >-
          config.access_token or config.api_key or config.oidc_provider_name or JFROG_ACCESS_TOKEN or
          ARTIFACTORY_ACCESS_TOKEN or XRAY_ACCESS_TOKEN or PROJECT_ACCESS_TOKEN or ARTIFACTORY_API_KEY

grafana:
  title: Grafana
  providers: [grafana/grafana]
  fix: Set GRAFANA_URL and GRAFANA_AUTH, or GRAFANA_CLOUD_ACCESS_POLICY_TOKEN for Grafana Cloud.
  sources:
    - name: a token
      needs: [config.url or GRAFANA_URL, config.auth or GRAFANA_AUTH]
    - name: a Grafana Cloud token
      needs:
        - >-
          config.cloud_access_policy_token or GRAFANA_CLOUD_ACCESS_POLICY_TOKEN or
          config.sm_access_token or GRAFANA_SM_ACCESS_TOKEN or
          config.oncall_access_token or GRAFANA_ONCALL_ACCESS_TOKEN or
          config.cloud_provider_access_token or GRAFANA_CLOUD_PROVIDER_ACCESS_TOKEN or
          config.connections_api_access_token or GRAFANA_CONNECTIONS_API_ACCESS_TOKEN or
          config.fleet_management_auth or GRAFANA_FLEET_MANAGEMENT_AUTH or
          config.frontend_o11y_api_access_token or GRAFANA_FRONTEND_O11Y_API_ACCESS_TOKEN or
          config.k6_access_token or GRAFANA_K6_ACCESS_TOKEN

zpa:
  title: Zscaler ZPA
  providers: [zscaler/zpa]
  fix: >-
    Set ZSCALER_CLIENT_ID, ZSCALER_CLIENT_SECRET, ZSCALER_VANITY_DOMAIN and ZPA_CUSTOMER_ID; or, for the older API,
    ZPA_CLIENT_ID, ZPA_CLIENT_SECRET and ZPA_CUSTOMER_ID.
  sources:
    - name: a OneAPI client
      needs:
        - config.client_id or ZSCALER_CLIENT_ID
        - config.client_secret or config.private_key or ZSCALER_CLIENT_SECRET or ZSCALER_PRIVATE_KEY
        - config.vanity_domain or ZSCALER_VANITY_DOMAIN
    - name: an API client
      needs:
        - config.zpa_client_id or ZPA_CLIENT_ID
        - config.zpa_client_secret or ZPA_CLIENT_SECRET
        - config.zpa_customer_id or ZPA_CUSTOMER_ID
    - name: a credentials file
      needs: [~/.zpa/credentials.json]

argocd:
  title: ArgoCD
  providers: [argoproj-labs/argocd, oboukili/argocd]
  fix: Set ARGOCD_SERVER and ARGOCD_AUTH_TOKEN.
  sources:
    - name: a token or a password
      needs:
        - config.server_addr or config.port_forward or config.port_forward_with_namespace or ARGOCD_SERVER
        - config.auth_token or config.password or ARGOCD_AUTH_TOKEN or ARGOCD_AUTH_PASSWORD
    - name: the local login
      needs: [config.use_local_config or config.core]

kubernetes:
  title: Kubernetes
  providers: [hashicorp/kubernetes]
  fix: Set KUBE_CONFIG_PATH, or KUBE_HOST and KUBE_TOKEN. The provider reads neither KUBECONFIG nor ~/.kube/config by itself.
  sources:
    - name: a kubeconfig
      needs: [config.config_path or config.config_paths or file:KUBE_CONFIG_PATH or KUBE_CONFIG_PATH or KUBE_CONFIG_PATHS]
    - name: a cluster's address
      needs: [config.host or KUBE_HOST]
    - name: the pod's service account
      needs: [KUBERNETES_SERVICE_HOST]

helm:
  title: Helm
  providers: [hashicorp/helm]
  fix: Set KUBE_CONFIG_PATH, or KUBE_HOST and KUBE_TOKEN, or give the provider's `config` a `kubernetes` setting.
  reads_anonymously: true
  sources:
    - name: a cluster
      needs: [config.kubernetes]
    - name: a kubeconfig
      needs: [file:KUBE_CONFIG_PATH or KUBE_CONFIG_PATH or KUBE_CONFIG_PATHS]
    - name: a cluster's address
      needs: [KUBE_HOST]
    - name: the pod's service account
      needs: [KUBERNETES_SERVICE_HOST]
