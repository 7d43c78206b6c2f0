//! The clients for S3, Azure Blob Storage and Google Cloud Storage.
//!
//! `object_store` signs the requests. They are made here because it lists neither versions nor leases.
//!
//! Signing in is done here too. `aws-config`, `azure_identity` and `google-cloud-auth` would add 33, 16 and 17 crates
//! to the build, and they read this process's environment, while each stack has its own credentials. A way of
//! signing in that this client lacks is `Unsupported`, and the engine itself then reads the state.

mod aws;
mod azure;
mod entra;
mod gcs;
mod google;
mod s3;
mod wire;

pub use object_store::aws::AwsCredential;

pub use self::aws::{assume_role, sign_for_sts};
pub use self::azure::Azure;
pub use self::gcs::Gcs;
pub use self::google::trade as google_token;
pub use self::s3::S3;
