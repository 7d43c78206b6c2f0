//! Writing into the consumer's repository, which may hold links to anywhere.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Session;
use crate::host::{console, disk};
use crate::model::failure::Failure;

impl Session {
    /// A place below the root that no link leads away from.
    pub fn inside(&self, path: &str) -> Result<PathBuf> {
        let (path, root) = (self.root.join(path), self.root.canonicalize()?);
        let there = path.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(&root);
        if !there.canonicalize().is_ok_and(|real| real.starts_with(&root)) {
            let failure = Failure::yaml(format!("{} is a link that leads outside the repository", there.display()));
            return Err(failure.fix("Remove the link.").into());
        }
        Ok(path)
    }

    /// `.y-iac/`, which tells git to ignore it.
    pub fn own_folder(&self) -> Result<PathBuf> {
        let dir = self.inside(".y-iac")?;
        disk::save(&dir.join(".gitignore"), "*\n")?;
        Ok(dir)
    }

    /// Writes a file in place of whatever is there, a link too, and says so.
    pub fn save(&self, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        disk::save(path, contents)?;
        console::result(&format!("Wrote {}", path.strip_prefix(&self.dir).unwrap_or(path).display()));
        Ok(())
    }
}
