name: Y-IaC apply

on:
  push:
    branches: [main]
  # The way on when a review is missing, has expired or does not fit.
  workflow_dispatch:
    inputs:
      stacks:
        description: Names or globs; every stack if empty
        type: string

permissions: {}

jobs:
  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency:
      group: ${{ github.workflow }}
      cancel-in-progress: false
    permissions:
      actions: read # the reviews, and the last run that applied
      contents: read
      id-token: write
      pull-requests: write # the result, on the merged pull request
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/y-iac@VERSION
        with:
          working-directory: .
        env:
          # OIDC, from repository variables. Keep the lines of your cloud.
          AWS_ROLE_ARN: ${{ vars.AWS_APPLY_ROLE_ARN }}
          ARM_CLIENT_ID: ${{ vars.ARM_APPLY_CLIENT_ID }}
          ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}
          JIRA_AUTOMATION_WEBHOOK_URL: ${{ secrets.JIRA_AUTOMATION_WEBHOOK_URL }}
          JIRA_AUTOMATION_WEBHOOK_TOKEN: ${{ secrets.JIRA_AUTOMATION_WEBHOOK_TOKEN }}

  plan:
    if: github.event_name == 'workflow_dispatch' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    outputs:
      has-changes: ${{ steps.plan.outputs.has-changes }}
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/y-iac@VERSION
        id: plan
        with:
          working-directory: .
          command: plan
          stacks: ${{ inputs.stacks }}
        env:
          # OIDC, from repository variables. Keep the lines of your cloud.
          AWS_ROLE_ARN: ${{ vars.AWS_PLAN_ROLE_ARN }}
          ARM_CLIENT_ID: ${{ vars.ARM_PLAN_CLIENT_ID }}
          ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}

  approved-apply:
    needs: plan
    if: needs.plan.outputs.has-changes == 'true'
    runs-on: ubuntu-latest
    # Give this environment required reviewers. Without them nobody is asked.
    environment: y-iac-approval
    concurrency:
      group: ${{ github.workflow }}
      cancel-in-progress: false
    permissions:
      actions: read # the reviews, and the last run that applied
      contents: read
      id-token: write
      pull-requests: write # the result, on the merged pull request
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/y-iac@VERSION
        with:
          working-directory: .
          command: apply
          review-run: ${{ github.run_id }}
        env:
          # OIDC, from repository variables. Keep the lines of your cloud.
          AWS_ROLE_ARN: ${{ vars.AWS_APPLY_ROLE_ARN }}
          ARM_CLIENT_ID: ${{ vars.ARM_APPLY_CLIENT_ID }}
          ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}
          JIRA_AUTOMATION_WEBHOOK_URL: ${{ secrets.JIRA_AUTOMATION_WEBHOOK_URL }}
          JIRA_AUTOMATION_WEBHOOK_TOKEN: ${{ secrets.JIRA_AUTOMATION_WEBHOOK_TOKEN }}
