//! The select macros and `Select`. Single arms are also covered wherever a test runs over
//! [`interfaces`](crate::support::interfaces).

mod list;
mod macros;
mod meeting;
mod wide;

/// Numbers of idle arms that put a `Select` on either side of its switch to standing registrations.
const PADDINGS: [usize; 2] = [0, 20];

/// Adds `count` receive arms that are never ready while the returned sender lives.
fn pad<T: Send + 'static>(
    select: &mut anychan::Select<'static, T>,
    count: usize,
) -> anychan::Sender<T> {
    let (keep_open, idle) = anychan::bounded(1);
    for _ in 0..count {
        select.recv(&idle).unwrap();
    }
    keep_open
}
