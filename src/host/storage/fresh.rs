//! Short-lived credentials.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::host::threads;

/// A credential that is fetched on first use, and again before it can have expired.
pub struct Fresh<T> {
    fetch: Box<dyn Fn() -> Result<T> + Send + Sync>,
    held: Mutex<Option<(Instant, Arc<T>)>>,
}

impl<T> Fresh<T> {
    pub fn new(fetch: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self { fetch: Box::new(fetch), held: Mutex::default() }
    }

    pub fn get(&self) -> Result<Arc<T>> {
        let mut held = threads::lock(&self.held);
        match &*held {
            Some((since, value)) if since.elapsed() < Duration::from_secs(240) => Ok(value.clone()),
            _ => Ok(held.insert((Instant::now(), Arc::new((self.fetch)()?))).1.clone()),
        }
    }
}
