github_team:
  - name: shop
    privacy: closed

github_repository:
  service:
    for_each: ${var.repositories}
    name: ${each.key}
    description: ${each.value}
    visibility: private
    auto_init: true
    archive_on_destroy: true
    delete_branch_on_merge: true
    vulnerability_alerts: true

github_team_repository:
  service:
    for_each: ${var.repositories}
    team_id: ${github_team.shop.id}
    repository: ${github_repository.service[each.key].name}
    permission: push

github_branch_protection:
  main:
    for_each: ${var.repositories}
    repository_id: ${github_repository.service[each.key].node_id}
    pattern: main
    enforce_admins: true
    required_status_checks: { strict: true, contexts: [test] }
    required_pull_request_reviews: { required_approving_review_count: 1, dismiss_stale_reviews: true }
