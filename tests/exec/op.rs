use std::error::Error;

use anychan::exec::{Group, Op, OpError, Registry};

use crate::support::{Boom, blamed};

fn bare(kind: &str) -> Op {
    Op::new(kind).with_call_stack([""; 0])
}

#[test]
fn a_report_is_the_frames_then_the_message_then_the_hint() {
    let op = Op::new("matmul").with_call_stack(["a.py:1 in main", "b.py:2 in build"]);
    assert_eq!(
        op.annotate(Boom).to_string(),
        "operator created at:\n  a.py:1 in main\n  b.py:2 in build\nboom\n[operator < matmul > error]"
    );
}

#[test]
fn without_frames_only_the_hint_is_added() {
    assert_eq!(
        bare("relu").annotate(Boom).to_string(),
        "boom\n[operator < relu > error]"
    );
}

#[test]
fn new_records_its_caller() {
    let (op, here) = (Op::new("relu"), format!("{}:{}:", file!(), line!()));
    assert!(
        matches!(op.call_stack(), [frame] if frame.starts_with(&here)),
        "{op:?}"
    );
}

#[test]
fn go_records_its_caller_when_given_only_a_type() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("relu", || Err(Boom.into()));
        Ok(())
    });
    let report = outcome.unwrap_err().to_string();
    assert!(report.contains(file!()), "{report}");
}

#[test]
fn the_original_error_stays_reachable() {
    let report = Op::new("relu").annotate(Boom);
    assert_eq!(report.source().unwrap().downcast_ref(), Some(&Boom));
    assert_eq!(report.into_inner().downcast_ref(), Some(&Boom));

    let wrapped = anyhow::Error::from(Op::new("relu").annotate(Boom));
    assert_eq!(wrapped.root_cause().downcast_ref(), Some(&Boom));
}

#[test]
fn block_operators_leave_an_inner_report_unchanged() {
    let inner = Op::new("divide");
    let report = Op::new("go").annotate(Op::new("loop").annotate(inner.annotate(Boom)));
    assert_eq!(report.to_string(), inner.annotate(Boom).to_string());
    assert_eq!(report.op(), &inner);
}

#[test]
fn an_inner_report_is_unchanged_inside_anyhow_too() {
    let inner = Op::new("divide");
    let report = Op::new("loop").annotate(anyhow::Error::from(inner.annotate(Boom)));
    assert_eq!(report.to_string(), inner.annotate(Boom).to_string());
}

#[test]
fn a_task_that_runs_a_block_leaves_its_report_unchanged() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("go", || Err(bare("divide").annotate(Boom).into()));
        Ok(())
    });
    let error = outcome.unwrap_err();
    assert_eq!(error.to_string(), "boom\n[operator < divide > error]");
    assert_eq!(blamed(&error), "divide");
}

#[test]
fn a_native_backtrace_is_added_only_on_request() {
    use std::backtrace::{Backtrace, BacktraceStatus};

    let report: OpError = bare("relu").annotate(Boom);
    let requested = Backtrace::capture().status() == BacktraceStatus::Captured;
    let debug = format!("{report:?}");
    assert!(debug.ends_with(&report.to_string()));
    assert_eq!(debug.contains("native backtrace"), requested);
}

#[test]
fn context_around_an_inner_report_hides_none_of_it() {
    let inner = Op::new("divide");
    let in_context = anyhow::Error::from(inner.annotate(Boom)).context("round 3");
    let report = Op::new("loop").annotate(in_context);
    assert_eq!(
        report.to_string(),
        format!("round 3\n{}", inner.annotate(Boom))
    );
    assert_eq!(report.op(), &inner);
}

#[test]
fn the_debug_form_lists_the_sources() {
    let report = bare("read").annotate(anyhow::Error::from(Boom).context("no shard"));
    let debug = format!("{report:?}");
    assert!(
        debug.ends_with("no shard\n[operator < read > error]\ncaused by: boom"),
        "{debug}"
    );
}

#[test]
fn a_message_that_only_resembles_a_report_is_annotated() {
    for message in ["[operator < x", "x > error]"] {
        assert_eq!(
            bare("relu").annotate(message).to_string(),
            format!("{message}\n[operator < relu > error]")
        );
    }
}
