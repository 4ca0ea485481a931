//! Output files that appear whole, or not at all.
//!
//! A sink cannot commit by itself: its own input may be complete while another branch of the graph
//! is about to fail.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Result;

/// Dropping it without a commit deletes the drafts, and leaves the files of an earlier run alone.
pub struct Output {
    directory: PathBuf,
    drafts: BTreeMap<PathBuf, NamedTempFile>,
}

impl Output {
    pub fn new(directory: PathBuf) -> Self {
        let drafts = BTreeMap::new();
        Self { directory, drafts }
    }

    /// A draft that [`commit`](Self::commit) will rename to `name`.
    pub fn create(&mut self, name: &Path) -> Result<File> {
        let path = self.directory.join(name);
        let draft = fs::create_dir_all(&self.directory)
            .and_then(|()| NamedTempFile::new_in(&self.directory))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        let file = draft.reopen()?;
        match self.drafts.insert(path, draft) {
            None => Ok(file),
            Some(_) => Err(format!("another operator writes {} too", name.display()).into()),
        }
    }

    pub fn commit(self) -> Result<()> {
        for (path, draft) in self.drafts {
            let renamed = draft.persist(&path);
            renamed.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            eprintln!("wrote {}", path.display());
        }
        Ok(())
    }
}
