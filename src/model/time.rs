//! Points in time.

use chrono::{DateTime, SubsecRound, Utc};

/// UTC, stored as RFC 3339.
pub type Time = DateTime<Utc>;

pub fn now() -> Time {
    Utc::now().trunc_subsecs(3)
}
