region: eu-west-1
runbook_url: https://wiki.example.com/y-iac/runbooks
