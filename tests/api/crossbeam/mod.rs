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
#[allow(reason = "this crate's `select!` warns of a body such as `{ value }`")]
mod ours {
    use anychan as channel;
    mod program;
}
