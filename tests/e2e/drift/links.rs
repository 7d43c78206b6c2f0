//! Links from changes to Jira issues.
