//! The providers that a root plans with: their versions, and the relays in front of them.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};
use hcl_edit::Span as _;

use super::{Claim, Root, call, lock_file_in};
use crate::engine::providers::{add_words_of, large_program, wants_relays};
use crate::engine::{cache, relay};
use crate::host::disk;
use crate::model::State;
use crate::model::provider::locked_versions;
use crate::model::stack::LOCK_FILE;

impl Root {
    fn lock_file(&self) -> String {
        self.call().lock.or_else(|| self.lock.clone()).or_else(|| lock_file_in(&self.work)).unwrap_or_default()
    }

    /// A cache that outlives the run must not keep this run's lock file, which Terragrunt would copy to the unit.
    fn claim_lock_file(&mut self) -> Result<()> {
        self.claims.insert(0, Claim::on(self.work.join(LOCK_FILE))?);
        Ok(())
    }

    /// The version of each installed provider, by full source.
    pub fn versions(&self) -> Result<BTreeMap<String, String>> {
        locked_versions(&self.lock_file()).context("cannot read the engine's lock file")
    }

    /// Goes back to these versions where `init` has chosen others. A version that the code no longer allows is
    /// passed over, and the review then says that it differs.
    pub fn pin(&mut self, mut wanted: BTreeMap<String, String>) -> Result<()> {
        let (installed, before) = (self.versions()?, self.lock_file());
        wanted.retain(|source, version| installed.get(source).is_some_and(|now| now != version));
        if wanted.is_empty() {
            return Ok(());
        }
        self.claim_lock_file()?;
        let _turn = self.turn()?;
        for lock in [pinned(&before, &wanted), before] {
            call::put_lock_file(&self.work, &lock)?;
            let init = || self.direct(&["init"]).args(["-no-color", "-backend=false", "-get=false"]);
            if cache::install(&self.work, &[self.call().data_folder()], &init)?.success() {
                break;
            }
            tracing::debug!("the providers cannot be installed in the versions of the review");
        }
        self.lock = lock_file_in(&self.work);
        Ok(())
    }

    /// Whether any provider is large enough to be worth a relay.
    pub fn has_large_provider(&self) -> bool {
        let folder = self.call().data_folder().join("providers");
        let packages = self.versions().unwrap_or_default().into_iter();
        let mut packages = packages.flat_map(|(source, version)| disk::children(&folder.join(source).join(version)));
        wants_relays() && packages.any(|package| large_program(&package).is_some())
    }

    /// Puts a relay in front of each large provider, for the types that the code or the state names.
    ///
    /// The relays are installed in a private copy of the data folder. The lock file gains their checksums for as
    /// long as the run lasts, and loses none.
    pub fn relay_large(&mut self) -> Result<()> {
        self.claim_lock_file()?;
        let (mut words, mut relays) = (BTreeSet::new(), Vec::new());
        for folder in self.installed_modules().into_values().chain([self.work.clone()]) {
            add_words_of(disk::children(&folder), &mut words)?;
        }
        let (real, copy, mut lock) = (self.call().data_folder(), self.scratch.join("relayed"), self.lock_file());
        std::fs::create_dir_all(&copy)?;
        for name in ["modules", "terraform.tfstate", "environment"].iter().filter(|name| real.join(name).exists()) {
            symlink(real.join(name), copy.join(name))?;
        }
        for (source, version) in self.versions()? {
            for package in disk::children(&real.join("providers").join(&source).join(&version)) {
                let place = copy.join(package.strip_prefix(&real)?);
                std::fs::create_dir_all(place.parent().unwrap_or(&copy))?;
                let Some(name) = large_program(&package) else {
                    symlink(&package, place)?;
                    continue;
                };
                let folder = self.scratch.join("relays").join(&source);
                let program = relay::install(&folder, package.canonicalize()?.join(&name), words.clone())?;
                lock = cache::with_hash(&lock, &source, &launcher(&place, &name.to_string_lossy(), &program)?);
                relays.push(folder);
            }
        }
        self.lock = Some(lock);
        // A relay cannot read an encrypted exchange. The sockets are the user's alone.
        let env = [("TF_DATA_DIR", &*copy.to_string_lossy()), ("TF_DISABLE_PLUGIN_TLS", "1")];
        self.relays = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        // Only now, because `state pull` checks each provider's checksum, though it starts none.
        let state: State = serde_json::from_slice(&self.pull()?).unwrap_or_default();
        let types = state.resources.into_iter().map(|resource| resource.type_name).collect();
        relays.iter().try_for_each(|folder| relay::add_words(folder, &types))
    }
}

/// Makes a package that only starts the relay, so that its checksum is quick to check. Returns that checksum.
fn launcher(package: &Path, name: &str, relay: &Path) -> Result<String> {
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_quote(&relay.to_string_lossy())?);
    disk::write(&package.join(name), &script)?;
    std::fs::set_permissions(package.join(name), std::fs::Permissions::from_mode(0o700))?;
    crate::engine::carry::checksum(package)
}

/// A lock file in which these providers have these versions, and no checksums yet.
fn pinned(lock: &str, versions: &BTreeMap<String, String>) -> String {
    let body = hcl_edit::parser::parse_body(lock).unwrap_or_default();
    let entry = |block: &hcl_edit::structure::Block| {
        let source = block.labels.first()?.as_str();
        let fresh = versions.get(source).map(|version| format!("provider {source:?} {{\n  version = {version:?}\n}}"));
        Some(fresh.or_else(|| lock.get(block.span()?).map(str::to_owned))? + "\n")
    };
    body.get_blocks("provider").filter_map(entry).collect()
}
