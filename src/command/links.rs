//! Linking changes to Jira issues through an automation webhook.

use crate::model::record::Record;

/// `texts` are the branch's name, the title and the commit messages. A failure becomes a note.
pub fn announce(_session: &super::session::Session, _texts: &[String], _record: &mut Record) {} // PLACEHOLDER
