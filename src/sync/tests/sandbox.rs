//! A seccomp filter that bars `membarrier`. A filter is for life, so each test has its own process.

use std::env;
use std::error::Error;
use std::process::Command;
use std::thread;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::run_streak;
use crate::sync::SideLock;

/// Runs `test` in a new process of this test program, which runs only the calling test.
fn in_own_process(test: fn()) {
    const IS_ALONE: &str = "ANYCHAN_TEST_IS_ALONE";
    if env::var_os(IS_ALONE).is_some() {
        return test();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env(IS_ALONE, "1")
        .output()
        .unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{}", output.status);
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"));
}

/// Meets every later `membarrier` in this process with `action`, or says why it cannot.
fn bar_membarrier(action: SeccompAction) -> bool {
    let install = || -> Result<(), Box<dyn Error>> {
        #[allow(clippy::useless_conversion, reason = "32 bits on some targets")]
        let rules = [(libc::SYS_membarrier.into(), Vec::new())].into();
        let arch = env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, action, arch)?;
        let program = BpfProgram::try_from(filter)?;
        Ok(seccompiler::apply_filter_all_threads(&program)?)
    };
    let outcome = install();
    if let Err(error) = &outcome {
        eprintln!("no sandbox to test: cannot install a seccomp filter: {error}");
    }
    outcome.is_ok()
}

fn refuse_membarrier() -> bool {
    bar_membarrier(SeccompAction::Errno(libc::EPERM as u32))
}

fn works_without_a_bias() {
    const COUNT: u32 = 100_000;
    let (tx, rx) = crate::bounded(4096);
    thread::spawn(move || (0..COUNT).try_for_each(|number| tx.send(number)));
    assert!(rx.iter().eq(0..COUNT));
    assert!(!run_streak(&SideLock::new(0)));
}

#[test]
fn refused_from_the_start() {
    in_own_process(|| {
        if refuse_membarrier() {
            works_without_a_bias();
        }
    });
}

#[test]
#[cfg(feature = "no-membarrier")]
fn never_called_if_switched_off() {
    in_own_process(|| {
        if bar_membarrier(SeccompAction::KillProcess) {
            works_without_a_bias();
        }
    });
}

#[test]
fn refused_while_biases_are_in_use() {
    in_own_process(|| {
        if !super::await_barrier() {
            return;
        }
        let (lock, (tx, rx)) = (SideLock::new(0), crate::unbounded());
        let (ready_tx, ready_rx) = std::sync::mpsc::channel();
        let work_until_closed = || {
            (0..super::STREAK).for_each(|number| tx.send(number).unwrap());
            ready_tx.send(run_streak(&lock)).unwrap();
            let sent = (super::STREAK..).take_while(|&number| tx.send(number).is_ok());
            super::STREAK + sent.inspect(|_| *lock.lock() += 1).count() as u64
        };
        let (is_refused, had_bias, sent) = thread::scope(|scope| {
            let owner = scope.spawn(work_until_closed);
            let had_bias = ready_rx.recv().unwrap();
            let is_refused = refuse_membarrier();
            *lock.visit() += 1;
            rx.close();
            (is_refused, had_bias, owner.join().unwrap())
        });
        assert!(had_bias);
        assert_eq!(super::BARRIERS.get(), 2, "the lock's and the channel's");
        assert_eq!(*lock.lock(), sent + 1);
        assert!(rx.iter().eq(0..sent));
        if is_refused {
            works_without_a_bias();
        }
    });
}
