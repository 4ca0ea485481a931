//! The select macros.

/// Waits for the first of several channel operations, and runs that arm.
///
/// | Arm | Binds | |
/// |---|---|---|
/// | `recv(rx) -> msg => ..` | `Result<T, RecvError>` | |
/// | `send(tx, &mut next) -> sent => ..` | `Result<(), SendError<()>>` | `next: Option<T>` keeps its value unless it is delivered; `None` switches the arm off |
/// | `default => ..` | | if no arm is ready |
/// | `default(timeout) => ..` | | if no arm becomes ready in time |
///
/// Exactly one arm runs, chosen uniformly among those that are ready. A closed channel is ready.
/// Operands are evaluated once, in order, and their borrows end before the arm's body, which may
/// `break`, `return` or use `?`.
///
/// A holder or an erased half works as an operand too. Its values are [`AnyValue`](crate::AnyValue)s
/// and its errors [`ChannelError`](crate::ChannelError)s; an arm that it refuses is ready with the
/// error. For a list of arms that is known only at run time, see [`Select`](crate::Select).
///
/// # Panics
/// If every arm is switched off and there is no `default`.
///
/// ```
/// use std::time::Duration;
///
/// let (job_tx, job_rx) = anychan::bounded(1);
/// let (_quit_tx, quit_rx) = anychan::bounded::<()>(0);
/// let mut next = Some("job");
/// loop {
///     anychan::select! {
///         send(job_tx, &mut next) -> sent => sent.unwrap(),
///         recv(quit_rx) -> _ => break,
///         default(Duration::from_millis(1)) => break,
///     }
/// }
/// assert_eq!((next, job_rx.recv()), (None, Ok("job")));
/// ```
#[macro_export]
macro_rules! select {
    ($($arms:tt)*) => { $crate::__select!(@parse (run false) [] $($arms)*) };
}

/// As [`select!`], but the first ready arm wins, in the order written.
///
/// ```
/// let (urgent_tx, urgent) = anychan::unbounded();
/// let (routine_tx, routine) = anychan::unbounded();
/// routine_tx.send("routine").unwrap();
/// urgent_tx.send("urgent").unwrap();
/// let first = anychan::select_biased! {
///     recv(urgent) -> job => job,
///     recv(routine) -> job => job,
/// };
/// assert_eq!(first, Ok("urgent"));
/// ```
#[macro_export]
macro_rules! select_biased {
    ($($arms:tt)*) => { $crate::__select!(@parse (run true) [] $($arms)*) };
}

/// As [`select!`], for async code on any runtime. It awaits by itself.
///
/// # Cancel safety
/// If the enclosing future is dropped, no receive arm has taken anything, and each send arm's
/// option holds its value unless that was delivered.
///
/// ```
/// # futures::executor::block_on(async {
/// use std::time::Duration;
///
/// let (_tx, rx) = anychan::bounded::<u8>(0);
/// anychan::select_async! {
///     recv(rx) -> _ => unreachable!(),
///     recv(anychan::after(Duration::from_millis(1))) -> _ => {}
/// }
/// # });
/// ```
#[macro_export]
macro_rules! select_async {
    ($($arms:tt)*) => { $crate::__select!(@parse (run_async false await) [] $($arms)*) };
}

/// As [`select_biased!`], for async code on any runtime. It awaits by itself.
///
/// # Cancel safety
/// As for [`select_async!`].
#[macro_export]
macro_rules! select_biased_async {
    ($($arms:tt)*) => { $crate::__select!(@parse (run_async true await) [] $($arms)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    // 1. Bring each arm to the form `{ kind (operands) (pattern) body }`.
    (@parse $mode:tt [$($done:tt)*]
        $kind:ident $(($($operands:tt)*))? $(-> $pattern:pat)? => $body:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select!(@parse $mode [$($done)* { $kind ($($($operands)*)?) ($($pattern)?) $body }] $($($rest)*)?)
    };
    (@parse $mode:tt [$($done:tt)*]
        $kind:ident $(($($operands:tt)*))? $(-> $pattern:pat)? => $body:block $($rest:tt)*
    ) => {
        $crate::__select!(@parse $mode [$($done)* { $kind ($($($operands)*)?) ($($pattern)?) $body }] $($rest)*)
    };
    (@parse $mode:tt []) => {
        ::core::compile_error!("a select needs at least one arm")
    };

    // 2. Run the select in a statement of its own, so that its borrows end before the body.
    (@parse ($run:ident $biased:literal $($await:tt)?) [$({ $kind:ident $operands:tt $pattern:tt $body:expr })*]) => {{
        const _: () = ::core::assert!(
            0 $(+ $crate::__select!(@defaults $kind))* < 2,
            "a select can have only one `default`"
        );
        let picked = {
            #[allow(unused_imports)]
            use $crate::__support::SendOperand as _;
            let picked = $crate::__support::$run::<_, { [$(::core::stringify!($kind)),*].len() }>(
                $crate::__select!(@list $({ $kind $operands $pattern })*),
                $biased,
            )$(.$await)?;
            picked
        };
        $crate::__select!(@match picked $({ $pattern $body })*)
    }};
    (@parse $($malformed:tt)*) => {
        ::core::compile_error!(
            "expected `recv(rx) -> msg => ..`, `send(tx, &mut option) -> sent => ..`, `default => ..` or \
             `default(timeout) => ..`, with a comma after each body that is not a block"
        )
    };

    (@defaults default) => { 1 };
    (@defaults $other:ident) => { 0 };

    (@list) => { () };
    (@list { $($first:tt)* } $($later:tt)*) => {
        ($crate::__select!(@case $($first)*), $crate::__select!(@list $($later)*))
    };

    (@case recv ($receiver:expr $(,)?) ($pattern:pat)) => { $receiver.__recv_case() };
    (@case send ($sender:expr, $slot:expr $(,)?) ($pattern:pat)) => { $sender.__send_case($slot.__slot()) };
    (@case default () ()) => { $crate::__support::DefaultCase::at_once() };
    (@case default ($timeout:expr $(,)?) ()) => { $crate::__support::DefaultCase::after($timeout) };
    (@case recv $($malformed:tt)*) => {
        ::core::compile_error!("a receive arm is written `recv(rx) -> msg => ..`")
    };
    (@case send $($malformed:tt)*) => {
        ::core::compile_error!("a send arm is written `send(tx, &mut Some(value)) -> sent => ..`")
    };
    (@case default $($malformed:tt)*) => {
        ::core::compile_error!("a default arm is written `default => ..` or `default(timeout) => ..`")
    };
    (@case $other:ident $($malformed:tt)*) => {
        ::core::compile_error!(::core::concat!(
            "expected `recv`, `send` or `default`, found `", ::core::stringify!($other), "`"
        ))
    };

    // 3. Run the winner's body.
    (@match $picked:ident) => { match $picked {} };
    (@match $picked:ident { ($($pattern:pat)?) $body:expr } $($later:tt)*) => {
        match $picked {
            #[allow(unused_braces)]
            $crate::__support::Picked::First(_result) => {
                $(let $pattern = _result;)?
                $body
            }
            $crate::__support::Picked::Later(picked) => $crate::__select!(@match picked $($later)*),
        }
    };
}
