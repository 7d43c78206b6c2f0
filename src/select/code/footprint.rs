//! Everything that an existing root is made of.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::visit::Visit;

use super::Code;
use super::paths::{Mentions, Scope};
use crate::model::stack::LOCK_FILE;
use crate::model::tree;
use crate::model::tree::{ancestors, is_terraform};
use crate::select::edits::Edits;

type Locals = BTreeMap<String, (String, Expression)>;

/// Paths are those of the tree that the code was read from.
#[derive(Default)]
pub struct Footprint {
    pub root: String,
    /// The module that the engine runs, where it is in the tree.
    pub main: Option<String>,
    /// The root's own folder, and each local module that it calls however indirectly.
    pub modules: BTreeSet<String>,
    /// Terragrunt files that it includes or reads.
    pub includes: BTreeSet<String>,
    /// Files that functions read, or would if they were there.
    pub read: BTreeSet<String>,
    /// Other files and folders that it names.
    pub named: BTreeSet<String>,
    /// The Terragrunt folders that it depends on.
    pub dependencies: BTreeSet<String>,
    /// Some include or module could not be told without running the code.
    pub unsure: bool,
}

impl Code {
    pub fn footprint(&self, root: &str) -> Footprint {
        let mut footprint = Footprint { root: root.to_owned(), main: Some(root.to_owned()), ..Footprint::default() };
        if let Some(path) = self.terragrunt_file(root) {
            self.follow_terragrunt(path, &mut footprint);
        }
        let mut waiting: Vec<_> = footprint.main.iter().cloned().chain([root.to_owned()]).collect();
        while let Some(folder) = waiting.pop() {
            if footprint.modules.insert(folder.clone()) {
                waiting.extend(self.follow_module(&folder, &mut footprint));
            }
        }
        footprint
    }

    /// Gives the local modules that this one calls.
    fn follow_module(&self, folder: &str, footprint: &mut Footprint) -> Vec<String> {
        let files: Vec<_> = self.module(folder).map(|path| self.file(path)).collect();
        footprint.unsure |= files.iter().any(Option::is_none);
        let mut locals = Locals::new();
        files.iter().flatten().for_each(|file| learn_locals(&mut locals, folder, &file.body));
        let main = footprint.main.clone().unwrap_or_else(|| footprint.root.clone());
        let scope = Scope { code: self, root: &main, here: folder, locals: &locals };
        let (mut mentions, mut called) = (Mentions::new(scope), Vec::new());
        for block in files.iter().flatten().flat_map(|file| file.body.blocks()) {
            if !block.has_ident("module") {
                mentions.visit_block(block);
                continue;
            }
            visit_all_but(&mut mentions, &block.body, "source");
            let Some(source) = attribute(block, "source").map(|source| scope.text(source)) else { continue };
            footprint.unsure |= !source.whole && (source.is_path() || source.known.is_empty());
            called.extend(source.place(folder).filter(|_| source.whole && source.is_path()));
        }
        // A variable's value may be a path that the code reads.
        let is_values = |path: &&String| {
            folder == footprint.root
                && tree::parent(path) == folder
                && path.trim_end_matches(".json").ends_with(".tfvars")
        };
        self.tree
            .below(folder)
            .iter()
            .filter(is_values)
            .filter_map(|path| self.file(path))
            .for_each(|file| mentions.visit_body(&file.body));
        footprint.read.extend(mentions.read);
        footprint.named.extend(mentions.named);
        called
    }

    fn follow_terragrunt(&self, path: String, footprint: &mut Footprint) {
        let root = footprint.root.clone();
        let (mut locals, mut files, mut waiting) = (Locals::new(), Vec::new(), vec![path]);
        // Locals are gathered first, since a file may use those of any file that it includes.
        while let Some(path) = waiting.pop() {
            if !footprint.includes.insert(path.clone()) || !self.tree.has(&path) {
                continue;
            }
            let Some(file) = self.file(&path) else {
                footprint.unsure = true;
                continue;
            };
            let here = tree::parent(&path);
            learn_locals(&mut locals, here, &file.body);
            let scope = Scope { code: self, root: &root, here, locals: &locals };
            let mut mentions = Mentions::new(scope);
            mentions.visit_body(&file.body);
            waiting.extend(mentions.configs);
            for include in file.body.get_blocks("include").filter_map(|block| attribute(block, "path")) {
                let text = scope.text(include);
                footprint.unsure |= !text.whole;
                waiting.extend(text.place(&root).filter(|_| text.whole));
            }
            files.push(file);
        }
        // The folder's own file comes last, because its `source` wins.
        for file in files.iter().rev() {
            let scope = Scope { code: self, root: &root, here: tree::parent(&file.source.path), locals: &locals };
            self.read_terragrunt(scope, &file.body, footprint);
        }
    }

    fn read_terragrunt(&self, scope: Scope, body: &Body, footprint: &mut Footprint) {
        let (mut mentions, mut dependencies) = (Mentions::new(scope), Vec::new());
        for item in body {
            match item.as_block().map(|block| (block.ident.as_str(), block)) {
                Some(("dependency", block)) => dependencies.extend(attribute(block, "config_path")),
                Some(("dependencies", block)) => {
                    dependencies.extend(attribute(block, "paths").and_then(Expression::as_array).into_iter().flatten());
                }
                Some(("terraform", block)) => {
                    visit_all_but(&mut mentions, &block.body, "source");
                    if let Some(source) = attribute(block, "source") {
                        footprint.main = self.source(scope, source, &mut footprint.unsure);
                    }
                }
                // Its path is where state is written.
                Some(("remote_state", block)) => {
                    let named = mentions.named.len();
                    mentions.visit_block(block);
                    mentions.named.truncate(named);
                }
                _ => mentions.visit_structure(item),
            }
        }
        for text in dependencies.into_iter().map(|path| scope.text(path)) {
            footprint.unsure |= !text.whole;
            let Some(place) = text.place(scope.root).filter(|_| text.whole) else { continue };
            footprint.dependencies.insert(if self.tree.has(&place) { tree::parent(&place).to_owned() } else { place });
        }
        footprint.read.extend(mentions.read);
        footprint.named.extend(mentions.named);
    }

    /// The folder that a Terragrunt `source` names, unless it is remote.
    fn source(&self, scope: Scope, source: &Expression, unsure: &mut bool) -> Option<String> {
        let mut text = scope.text(source);
        if let Some(query) = text.known.find('?') {
            text.known.truncate(query);
            text.whole = true;
        }
        *unsure |= !text.whole && (text.is_path() || text.known.is_empty());
        text.place(scope.root).filter(|folder| text.whole && (text.is_path() || !self.tree.below(folder).is_empty()))
    }
}

impl Footprint {
    /// Whether a path is code of the root, or a file that its functions read.
    pub fn declares(&self, path: &str) -> bool {
        let code = is_terraform(path) || path.ends_with(".tfvars") || path.ends_with(".tfvars.json");
        (code && self.modules.contains(tree::parent(path))) || self.includes.contains(path) || self.read.contains(path)
    }

    /// The files and folders below which all that it uses lies.
    pub fn places(&self) -> impl Iterator<Item = &String> {
        self.modules.iter().chain(&self.includes).chain(&self.read).chain(&self.named)
    }

    /// Whether a path at or below one of `places` may bear on it. `is_stack` tells the folders that
    /// answer for themselves.
    pub fn uses(&self, path: &str, is_stack: &dyn Fn(&str) -> bool) -> bool {
        if self.declares(path) || self.named.contains(path) || self.modules.contains(path) {
            return !is_left_by_a_run(path);
        }
        for folder in ancestors(path).skip(1) {
            if self.named.contains(folder) {
                return !is_left_by_a_run(path);
            }
            if self.modules.contains(folder) {
                let inside = tree::inside(folder, path).unwrap_or(path);
                let hidden = inside.starts_with('.') && inside != LOCK_FILE;
                let settings = ["config.yaml", "config.yml", "waivers.yaml"].contains(&inside);
                // Code in a folder below is a module that it does not call.
                return !(hidden || settings || is_terraform(path) || path.ends_with(".md") || is_left_by_a_run(path));
            }
            if is_stack(folder) {
                return false;
            }
        }
        // A submodule or a link that holds one of the places.
        self.places().any(|place| tree::inside(path, place).is_some())
    }

    /// The edits that bear on it, each under the words for its reason.
    pub fn touched<'a>(
        &self,
        edits: &'a Edits,
        is_stack: &dyn Fn(&str) -> bool,
    ) -> BTreeMap<&'static str, Vec<&'a str>> {
        let mut touched: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in self.places().flat_map(|place| edits.touching(place)).filter(|path| self.uses(path, is_stack)) {
            let what = match ancestors(path).find(|folder| self.modules.contains(*folder)) {
                Some(folder) if folder == self.root => "its files changed",
                _ if self.includes.contains(path) => "a file that it includes changed",
                Some(_) => "a module that it uses changed",
                None => "a file that it reads changed",
            };
            touched.entry(what).or_default().push(path);
        }
        if self.unsure && touched.is_empty() {
            let code = |path: &&str| (is_terraform(path) || path.ends_with(".hcl")) && !is_stack(tree::parent(path));
            touched.insert("code that it may use changed", edits.below(".").filter(code).collect());
        }
        touched
    }
}

fn is_left_by_a_run(path: &str) -> bool {
    path.contains(".tfstate") || path.ends_with("tfplan")
}

fn attribute<'a>(block: &'a Block, name: &str) -> Option<&'a Expression> {
    block.body.get_attribute(name).map(|attribute| &attribute.value)
}

fn visit_all_but(mentions: &mut Mentions, body: &Body, name: &str) {
    let other = |item: &&Structure| !item.as_attribute().is_some_and(|attribute| attribute.has_key(name));
    body.iter().filter(other).for_each(|item| mentions.visit_structure(item));
}

/// The first file to define a name keeps it, unless it only passes on another file's value.
fn learn_locals(locals: &mut Locals, folder: &str, body: &Body) {
    for local in body.get_blocks("locals").flat_map(|block| block.body.attributes()) {
        let name = local.key.as_str();
        if !(local.value.is_traversal() && local.value.to_string().trim_end().ends_with(&format!(".locals.{name}"))) {
            locals.entry(name.to_owned()).or_insert_with(|| (folder.to_owned(), local.value.clone()));
        }
    }
}
