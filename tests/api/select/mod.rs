//! The select macros and `Select`. Single arms are also covered wherever a test runs over
//! [`interfaces`](crate::support::interfaces).

mod list;
mod macros;
mod meeting;
mod wide;

/// Numbers of idle arms that put a `Select` on either side of its switch to standing registrations.
const PADDINGS: [usize; 2] = [0, 20];
