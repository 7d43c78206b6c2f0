//! What a plan showed its reviewers.
