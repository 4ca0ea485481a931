//! A crossbeam-channel program keeps its behaviour when only its import changes.

mod differential;

/// One source, compiled against crossbeam-channel...
#[path = "."]
mod theirs {
    use crossbeam_channel as channel;
    mod program;
}

/// ...and against this crate.
#[path = "."]
#[allow(clippy::duplicate_mod)]
mod ours {
    use anychan as channel;
    mod program;
}
