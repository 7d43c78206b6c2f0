//! Existing Terraform root modules and Terragrunt folders as stacks.

mod checkout;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub use self::checkout::Checkout;
pub use self::stored::states;
use super::preview::{Options, Preview};
use super::session::Session;
use crate::engine::events::{self, Event};
use crate::engine::program::Engine;
use crate::engine::providers::locked;
use crate::engine::root::{Place, Root};
use crate::host::console::{self, Activity};
use crate::host::env;
use crate::load::Repository;
use crate::model::diagnostic::Diagnostics;
use crate::model::settings::CONFIG_FILES;
use crate::model::source::Location;
use crate::model::stack::{LOCK_FILE, StackKind};
use crate::model::text;
use crate::select::code::{Code, Footprint, reads_output};

/// A root's saved plan. What planning left in the workspace goes when this is dropped.
pub struct Planned(Root);

/// The folders that `roots` lists, or all that are found when there is no `config.yaml`.
pub fn find(repository: &Repository) -> Result<BTreeMap<String, StackKind>, Diagnostics> {
    let (roots, idle) = search(repository)?;
    for pattern in idle {
        console::warn(&format!("`{pattern}` under `roots` matches no folder with .tf files or a terragrunt.hcl"));
    }
    Ok(roots)
}

/// The roots, and the patterns that match nothing.
pub fn search(repository: &Repository) -> Result<(BTreeMap<String, StackKind>, Vec<String>), Diagnostics> {
    let yaml_stacks: BTreeSet<_> = repository.yaml_stacks().into_iter().collect();
    let code = Code::new(repository.tree.clone());
    if !CONFIG_FILES.iter().any(|name| code.tree.has(name)) {
        return Ok((code.discover(&yaml_stacks), Vec::new()));
    }
    let mentions_roots =
        |name: &&str| text::decode(&repository.tree.read(name).ok().flatten().unwrap_or_default()).contains("roots");
    match repository.settings(".") {
        Ok(settings) if !settings.roots.is_empty() => code.listed(&settings.roots, &yaml_stacks),
        Err(mistakes) if yaml_stacks.is_empty() || CONFIG_FILES.iter().any(mentions_roots) => Err(mistakes),
        // Each YAML stack fails with a mistake in the settings, beside its own mistakes.
        _ => Ok(Default::default()),
    }
}

/// The stacks that a Terragrunt folder depends on, which go first.
pub fn needs(session: &Session, name: &str) -> Vec<String> {
    let (Ok(checkout), Ok(stacks)) = (Checkout::of(session), session.all_stacks()) else { return Vec::new() };
    let dependencies = checkout.footprint(name).dependencies;
    dependencies.iter().map(|folder| checkout.seen_from_root(folder)).filter(|name| stacks.contains_key(name)).collect()
}

/// A hash of the root's files, its local modules and its includes, for the review.
pub fn declaration_hash(session: &Session, name: &str) -> Result<String> {
    let checkout = Checkout::of(session)?;
    let footprint = checkout.footprint(name);
    let mut hash = Sha256::new();
    for path in checkout.files(session, &checkout.code, &footprint) {
        // A file that git does not hold may be one that a run wrote. `init` edits the lock file.
        let counts = footprint.declares(path) || checkout.tracked()?.contains(path);
        if counts && !path.ends_with(LOCK_FILE) {
            let contents = checkout.code.tree.read(path).with_context(|| format!("cannot read {path}"))?;
            hash.update(Sha256::digest(checkout.seen_from_root(path)));
            hash.update(Sha256::digest(contents.unwrap_or_default()));
        }
    }
    Ok(hex::encode(hash.finalize()))
}

/// Comes before anything reads the root's files.
pub fn confine(session: &Session, name: &str) -> Result<()> {
    let checkout = Checkout::of(session)?;
    checkout.confine(&checkout.footprint(name))
}

/// Plans the root as it is, and fills in `preview.plan`, `scan_dir`, `tools`, `backend` and `locations`.
/// The saved plan is kept below `preview.dir`.
pub fn plan(session: &Session, options: &Options, preview: &mut Preview) -> Result<()> {
    let checkout = Checkout::of(session)?;
    let (stack, engine) = (&preview.stack, &preview.access.engine);
    let footprint = checkout.footprint(&stack.name);

    preview.source_map = checkout.source_map(&footprint);
    let located = |error| events::relocate(error, &preview.source_map);
    let activity = Activity::start(&stack.name);
    activity.phase("installing providers and modules");
    let root = open(session, &checkout, &footprint, engine, stack.kind, preview.dir.path()).map_err(located)?;
    activity.phase("planning");
    // The engine's own lines may hold secrets that the masker has not learnt yet.
    let mut refreshed = 0;
    let count = |line: &str| {
        if line.contains(": Refreshing state...") {
            refreshed += 1;
            activity.tick(&format!("{refreshed} objects read"));
        }
    };
    preview.plan = root.plan(stack.settings.lock_timeout, options.destroy, count).map_err(located)?;

    preview.backend = match root.place()? {
        Place::Remote(name) => name,
        Place::Local(path) => {
            let inside = root.absolute(&path).starts_with(&checkout.top);
            if inside && env::get("GITHUB_ACTIONS").is_some() {
                console::warn(&format!(
                    "{} keeps its state in the workspace, which a runner does not keep",
                    stack.name
                ));
            }
            format!("local://{}", path.strip_prefix(&checkout.top).unwrap_or(&path).display())
        }
    };
    preview.tools.insert(engine.name.program().to_owned(), engine.tool.version.clone());
    if stack.kind == StackKind::Terragrunt {
        preview.tools.insert("terragrunt".to_owned(), session.tools.terragrunt()?.version);
    }
    preview.tools.extend(locked(&root.work)?);
    for (address, span) in footprint.main.iter().flat_map(|main| checkout.code.declarations(main)) {
        let location = span.location();
        preview.locations.insert(address, Location { file: checkout.seen_from_root(&location.file), ..location });
    }
    preview.scan_dir.clone_from(&root.work);
    preview.root = Some(Planned(root));
    Ok(())
}

fn open(
    session: &Session,
    checkout: &Checkout,
    footprint: &Footprint,
    engine: &Engine,
    kind: StackKind,
    scratch: &Path,
) -> Result<Root> {
    let folder = checkout.path(&footprint.root);
    if kind != StackKind::Terragrunt {
        return Root::terraform(engine, &folder, scratch);
    }
    let dependencies = checkout.code.upstream(footprint).iter().map(|name| checkout.path(name)).collect::<Vec<_>>();
    let text = checkout.code.terragrunt_text(footprint);
    let reads = |name: &str, output: &str| footprint.unsure || reads_output(&text, name, output);
    let may_mock = footprint.unsure || text.contains("mock_outputs");
    let silent = checkout.code.silent_mocks(footprint);
    Root::terragrunt(
        engine,
        session.tools.terragrunt()?,
        (&folder, &dependencies),
        scratch,
        may_mock.then_some((&reads, &silent)),
    )
}

/// Applies the saved plan.
pub fn apply(preview: &Preview, on_event: impl FnMut(&Event)) -> Result<()> {
    let Planned(root) = preview.root.as_ref().context("the root has no saved plan")?;
    root.apply(preview.stack.settings.lock_timeout, &preview.source_map, on_event)
}
