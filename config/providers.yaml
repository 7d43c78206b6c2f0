# The providers that need no entry under `providers:`, by local name.
#
#   source, version  what a stack gets unless it, or its lock file, says otherwise
#   config           settings that lie under the consumer's, in aliases too
#   reads, writes    arguments that hold a path; a relative one starts at the stack's folder
#   may_read         the same, for an argument that holds a path only when such a path exists
#   caller           attributes that differ between the identity that plans and the one that applies

aws:
  source: hashicorp/aws
  version: 6.46.0
  reads:
    - aws_lambda_function.filename
    - aws_lambda_layer_version.filename
    - aws_s3_object.source
    - aws_s3_bucket_object.source
    - aws_synthetics_canary.zip_file
  caller: [data.aws_caller_identity.arn, data.aws_caller_identity.user_id]
azurerm:
  source: hashicorp/azurerm
  version: 4.74.0
  config: { features: {} }
  reads:
    - azurerm_storage_blob.source
    - azurerm_storage_share_file.source
    - azurerm_linux_web_app.zip_deploy_file
    - azurerm_windows_web_app.zip_deploy_file
    - azurerm_linux_function_app.zip_deploy_file
    - azurerm_windows_function_app.zip_deploy_file
  caller: [data.azurerm_client_config.client_id, data.azurerm_client_config.object_id, data.azurerm_client_config.id]
google:
  source: hashicorp/google
  version: 7.33.0
  reads: [google_storage_bucket_object.source]
  caller: [data.google_client_openid_userinfo.email]
google-beta: { source: hashicorp/google-beta, version: 7.33.0 }
azuread:
  source: hashicorp/azuread
  version: 3.4.0
  caller: [data.azuread_client_config.client_id, data.azuread_client_config.object_id]
azapi: { source: azure/azapi, version: 2.5.0 }

kubernetes: { source: hashicorp/kubernetes, version: 3.1.0, reads: [provider.config_path] }
helm: { source: hashicorp/helm, version: 3.1.2, may_read: [helm_release.chart, data.helm_template.chart] }
argocd: { source: argoproj-labs/argocd, version: 7.12.5 }
github: { source: integrations/github, version: 5.45.0 }
grafana: { source: grafana/grafana, version: 4.29.0 }
artifactory: { source: jfrog/artifactory, version: 12.11.14 }
xray: { source: jfrog/xray, version: 3.0.0 }
zpa: { source: zscaler/zpa, version: 4.4.0 }
cloudflare: { source: cloudflare/cloudflare, version: 5.8.2 }
datadog: { source: datadog/datadog, version: 3.70.0 }
vault: { source: hashicorp/vault, version: 5.1.0 }

local:
  source: hashicorp/local
  version: 2.9.0
  reads: [local_file.source, local_sensitive_file.source, data.local_file.filename, data.local_sensitive_file.filename]
  writes: [local_file.filename, local_sensitive_file.filename]
archive:
  source: hashicorp/archive
  version: 2.7.1
  reads: [archive_file.source_file, archive_file.source_dir, data.archive_file.source_file, data.archive_file.source_dir]
  writes: [archive_file.output_path, data.archive_file.output_path]
external: { source: hashicorp/external, version: 2.3.5, reads: [data.external.working_dir] }
random: { source: hashicorp/random, version: 3.9.0 }
"null": { source: hashicorp/null, version: 3.3.0 }
tls: { source: hashicorp/tls, version: 4.1.0 }
time: { source: hashicorp/time, version: 0.13.1 }
http: { source: hashicorp/http, version: 3.5.0 }
cloudinit: { source: hashicorp/cloudinit, version: 2.3.7 }
