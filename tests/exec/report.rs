//! The figures of a group's channels, and their drawings.

use std::thread;
use std::time::Duration;

use anychan::exec::{Group, Op, Registry, Report};

use crate::support::{Link, Runner, registry_of, wait_until};

fn bottleneck(report: &Report) -> Option<&str> {
    report.bottleneck().map(|channel| &*channel.name)
}

#[test]
fn a_live_and_a_finished_group_report_fill_and_traffic() {
    let registry = registry_of(&["b"], None);
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let figures = |report: Report| -> Vec<_> {
        let channels = report.channels().iter();
        channels
            .map(|it| {
                (
                    it.name.clone(),
                    it.len,
                    it.capacity,
                    it.stats.sent,
                    it.stats.received,
                )
            })
            .collect()
    };
    let outcome = group.run(|scope| {
        let (tx, rx) = Link::Watched.open((&registry, scope), "a", 4);
        tx.send_many(&mut vec![1, 2, 3])?;
        registry.get("b")?.send(rx.recv()?)?;
        let live = [scope.report(), monitor.report()];
        rx.recv_many(&mut Vec::new(), 2)?;
        Ok(live)
    });
    let b = ("b".to_owned(), 1, None, 1, 0);
    for live in outcome.unwrap() {
        assert_eq!(
            figures(live),
            [("a".to_owned(), 2, Some(4), 3, 1), b.clone()]
        );
    }
    registry.get("b").unwrap().recv::<u32>().unwrap();
    assert_eq!(
        figures(monitor.report()),
        [("a".to_owned(), 0, Some(4), 3, 3), b]
    );
    assert_eq!(
        monitor.report().to_string(),
        "\
channel  fill         sent  received  senders waited  receivers waited
a        0/4          3     3         0               0
b        1/unbounded  1     0         0               0
bottleneck: channel `b`"
    );
}

#[test]
fn the_bottleneck_of_a_chain_is_the_input_of_its_slow_stage() {
    for runner in Runner::BOTH {
        let registry = registry_of(&["a", "b", "c"], 2);
        let ops = [
            Op::new("count").writes("a"),
            Op::new("fast").reads("a").writes("b"),
            Op::new("slow").reads("b").writes("c"),
        ];
        let group = Group::new(&registry).sealed();
        let monitor = group.monitor();
        let outcome = group.run(|scope| {
            scope.declare(&ops)?;
            let (b, c) = (registry.receiver::<u32>("b")?, registry.sender("c")?);
            runner.start(scope, &ops[0], runner.count(registry.sender("a")?));
            runner.start(
                scope,
                &ops[1],
                runner.relay(registry.receiver("a")?, vec![registry.sender("b")?]),
            );
            scope.go(&ops[2], move || {
                Ok(b.iter()
                    .inspect(|_| thread::sleep(Duration::from_millis(20)))
                    .try_for_each(|n| c.send(n))?)
            });
            let c = registry.receiver::<u32>("c")?;
            c.iter().nth(15);
            let live = scope.report();
            monitor.stop();
            c.iter().count();
            Ok(live)
        });
        for report in [outcome.unwrap(), monitor.report()] {
            assert!(
                report
                    .to_string()
                    .ends_with("bottleneck: channel `b`, read by `slow`"),
                "{report}"
            );
            assert!(
                report.to_mermaid().contains("style ch1 ")
                    && report.to_dot().contains("ch1 [color=")
            );
        }
    }
}

#[test]
fn consumers_that_keep_up_are_no_bottleneck() {
    let registry = registry_of(&["a"], 1);
    let outcome = Group::new(&registry).run(|scope| {
        scope.go("wait", || Ok(registry.get("a")?.recv::<u32>()?));
        wait_until(|| scope.report().channels()[0].stats.recv_wait > Duration::ZERO);
        registry.get("a")?.send(1_u32)?;
        Ok(scope.report())
    });
    assert_eq!(bottleneck(&outcome.unwrap()), None);
}

#[test]
fn the_drawings_show_the_graph_and_escape_its_names() {
    const NAME: &str = "a\"] <b>#&\\\n";
    let registry = Registry::new();
    registry.create(NAME, "u8", 1).unwrap();
    let (writer, reader) = (Op::new("`w\"").writes(NAME), Op::new("r").reads(NAME));
    let outcome = Group::new(&registry).run(|scope| {
        scope.declare([&writer, &reader, &reader])?;
        Ok(scope.report())
    });
    let report = outcome.unwrap();
    assert_eq!(
        report.to_mermaid(),
        r##"flowchart TD
    op0["#96;w#34; "]
    op1["r × 2 "]
    ch0(["a#34;] #60;b#62;#35;#38;\#10;<br>0 sent, fill 0/1<br>waited 0 to send, 0 to receive "])
    op0 --> ch0
    ch0 --> op1
"##
    );
    assert_eq!(
        report.to_dot(),
        r#"digraph {
    node [shape=box]
    op0 [label="`w\""]
    op1 [label="r × 2"]
    ch0 [label="a\"] <b>#&amp;\\\n\n0 sent, fill 0/1\nwaited 0 to send, 0 to receive", style=rounded]
    op0 -> ch0
    ch0 -> op1
}
"#
    );
}
