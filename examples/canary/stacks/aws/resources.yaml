# The read proves that the cloud accepts the credentials.
data:
  aws_caller_identity:
    me: {}

aws_ssm_parameter:
  canary:
    name: /y-iac/canary
    type: String
    insecure_value: ${data.aws_caller_identity.me.account_id}
