//! What a command did to state outside an ordinary apply.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surgery {
    pub operation: String,
    pub stack: String,
}
