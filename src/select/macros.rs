//! The select macros.

/// Waits until one of several channel operations can complete, completes it, and runs its arm.
///
/// | Arm | Binds | Runs when |
/// |---|---|---|
/// | `recv(rx) -> msg => ..` | `Result<T, RecvError>` | A value was received, or the channel is closed and drained. |
/// | `send(tx, &mut next) -> sent => ..` | `Result<(), SendError<()>>` | The value in `next` was sent, or the channel is closed. |
/// | `default => ..` | | No other arm is ready now. |
/// | `default(timeout) => ..` | | No other arm became ready in time. |
///
/// Exactly one arm runs. If several are ready, each is equally likely to be chosen. A closed
/// channel is always ready, so a loop has to handle that error or it will spin.
///
/// A send arm takes a `&mut Option<T>`, so that the value is not lost when another arm wins or the
/// channel is closed. The option becomes `None` only if the value was delivered. An option that is
/// `None` already switches the arm off.
///
/// All operands are evaluated once, in the order written, before the select waits. Their borrows
/// end before the arm's body runs, and the body may `break`, `return` or use `?`.
///
/// An operand can also be a [`ChannelHolder`](crate::ChannelHolder), an
/// [`AnySender`](crate::AnySender) or an [`AnyReceiver`](crate::AnyReceiver). That arm's values are
/// [`AnyValue`](crate::AnyValue)s, and its errors are [`ChannelError`](crate::ChannelError)s. If
/// the operation is not possible, for example because the value has the wrong type, the arm is
/// ready at once with that error.
///
/// For a list of arms that is known only at run time, use [`Select`](crate::Select).
///
/// # Panics
///
/// If every arm is switched off and there is no `default`, because it would wait for ever.
///
/// # Examples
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

/// Like [`select!`], but if several arms are ready, the one that is written first wins.
///
/// Use it to give one channel priority. An arm that is always ready keeps the arms below it from
/// running.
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

/// Like [`select!`], for async code on any runtime.
///
/// The macro contains the `.await`, so use it inside an async function or block and do not await
/// its result.
///
/// # Cancel safety
///
/// If the enclosing future is dropped while it waits, no receive arm has taken a value, and each
/// send arm's option still holds its value unless that was delivered.
///
/// # Examples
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

/// Like [`select_biased!`], for async code on any runtime.
///
/// The macro contains the `.await`, so use it inside an async function or block and do not await
/// its result.
///
/// # Cancel safety
///
/// The same as for [`select_async!`].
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
