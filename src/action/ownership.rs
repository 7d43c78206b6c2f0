//! The container runs as root, and the runner could not clean up what root leaves in its folders.

use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use crate::host::{disk, env};

/// The mounted folders that are another user's. Dropping this gives root's files in them to that user.
pub struct Owners(Vec<(PathBuf, Metadata)>);

impl Owners {
    pub fn note(workspace: &Path) -> Self {
        let others = ["HOME", "RUNNER_TEMP"].into_iter().filter_map(env::get).map(PathBuf::from);
        let folders = others.chain([workspace.to_owned()]).filter(|_| rustix::process::geteuid().is_root());
        let owned = |folder: PathBuf| folder.metadata().ok().filter(|top| top.uid() != 0).map(|top| (folder, top));
        Self(folders.filter_map(owned).collect())
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        for (folder, top) in &self.0 {
            let mut open = vec![folder.clone()];
            while let Some(folder) = open.pop() {
                for path in disk::children(&folder) {
                    // Neither a link nor a mount nor a second name for a file may lead to what lies outside.
                    let Some(own) = path.symlink_metadata().ok().filter(|own| !own.is_dir() || own.dev() == top.dev())
                    else {
                        continue;
                    };
                    if own.uid() == 0 && (own.is_dir() || own.nlink() == 1) {
                        let _ = lchown(&path, Some(top.uid()), Some(top.gid()));
                    }
                    if own.is_dir() {
                        open.push(path);
                    }
                }
            }
        }
    }
}
