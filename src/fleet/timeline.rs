//! Answers from the audit archive's entries.
