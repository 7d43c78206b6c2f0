//! The providers' schemas.
pub struct ProviderSchema; // PLACEHOLDER
