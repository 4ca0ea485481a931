//! Tells somebody who got a name wrong which names there are.

/// A list of more bytes than this is cut down to the `NEAREST` most similar names.
const LONGEST_LIST: usize = 300;
const NEAREST: usize = 3;

/// `what` is a plural, such as "channels".
pub(super) fn suggest(what: &str, name: &str, known: &[String]) -> String {
    if known.is_empty() {
        return format!("{what}: none");
    }
    let list_length: usize = known.iter().map(|it| it.len() + "``, ".len()).sum();
    if list_length <= LONGEST_LIST {
        return format!("{what}: `{}`", known.join("`, `"));
    }
    let mut names: Vec<&str> = known.iter().map(String::as_str).collect();
    names.sort_by_cached_key(|other| strsim::osa_distance(name, other));
    names.truncate(NEAREST);
    format!(
        "the nearest of {} {what}: `{}`",
        known.len(),
        names.join("`, `")
    )
}
