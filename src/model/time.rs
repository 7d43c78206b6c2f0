//! Points in time.

use chrono::{DateTime, NaiveDate, SubsecRound, Utc};

/// UTC, stored as RFC 3339.
pub type Time = DateTime<Utc>;

pub fn now() -> Time {
    Utc::now().trunc_subsecs(3)
}

/// A day as `2027-03-31`.
pub fn day(text: &str) -> Option<NaiveDate> {
    // chrono would read `01-02-03` as a day of the year 1.
    text.trim().parse().ok().filter(|_| text.trim().find('-') == Some(4))
}
