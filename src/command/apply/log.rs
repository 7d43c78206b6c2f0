//! An apply's events, on the console and for the archive.

use serde_json::json;

use crate::command::session::Session;
use crate::engine::events::Event;
use crate::host::{console, mask, threads};
use crate::model::time;

pub struct Log<'a> {
    pub session: &'a Session,
    pub stack: &'a str,
    pub unit: &'a str,
    pub label: &'a str,
}

impl Log<'_> {
    pub fn line(&self, text: &str) {
        console::line(self.label, text);
    }

    pub fn event(&self, event: &Event) {
        if !event.is_work() {
            return;
        } else if event.kind.starts_with("provision_") {
            return self.line(&event.message);
        }
        let entry = json!({
            "time": time::now(),
            "run_id": self.session.run_id,
            "stack": self.stack,
            "unit": self.unit,
            "type": event.kind,
            "address": event.address().map(mask::apply),
            "action": event.hook["action"],
            "elapsed_seconds": event.hook["elapsed_seconds"],
        });
        // An ID can be the secret itself, which the masker cannot know before state has it.
        let text = event.message.split(" [id=").next().unwrap_or_default();
        console::event(self.label, text, &entry);
        threads::lock(&self.session.evidence).events.entry(self.stack.to_owned()).or_default().push(entry);
    }
}
