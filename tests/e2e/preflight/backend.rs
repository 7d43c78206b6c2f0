//! Whether the backend is there.

use crate::support::Sandbox;
use crate::support::moto::Moto;

#[test]
fn doctor_fails_where_the_bucket_or_the_lock_table_is_missing() {
    let mut sandbox = Sandbox::new();
    let _moto = Moto::start(&mut sandbox);
    sandbox.stack("app", "terraform_data: { a: {} }");
    for (more, words) in
        [("bucket: absent", "NoSuchBucket"), ("bucket: state, dynamodb_table: absent", "lock table absent")]
    {
        sandbox.configure(&format!("backend: {{ type: s3, prefix: test, {more} }}")).run("doctor").exits(1).says(words);
    }
    sandbox.configure(&format!("environment: prod\n{}", Moto::CONFIG)).run("doctor").ok().says("without `audit.url`");
}
