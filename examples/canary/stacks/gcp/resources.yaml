# The read proves that the cloud accepts the credentials. GOOGLE_PROJECT names the project.
data:
  google_storage_project_service_account:
    storage: {}

google_pubsub_topic:
  canary:
    name: y-iac-canary
    labels: { project: "${data.google_storage_project_service_account.storage.project}" }
