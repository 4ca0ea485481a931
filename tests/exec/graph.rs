//! A graph that comes from a config: fan-out, fan-in, three epochs and a failure midway.
//!
//! ```text
//! load --batches--> 3 x scale --scaled--> 2 x norm --norms--> the main block
//! ```

use anychan::exec::{BoxError, Group, GroupError, Op, Registry};

use crate::support::blamed;

#[derive(Clone)]
struct Batch(Vec<f64>);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the batch holds a NaN")]
struct NotANumber;

type Kernel = fn(&Registry, &[Batch]) -> Result<(), BoxError>;

struct Stage {
    op: Op,
    kernel: Kernel,
    replicas: usize,
    output: &'static str,
}

fn load(channels: &Registry, data: &[Batch]) -> Result<(), BoxError> {
    Ok(channels.sender("batches")?.send_many(&mut data.to_vec())?)
}

fn scale(channels: &Registry, _: &[Batch]) -> Result<(), BoxError> {
    let output = channels.sender("scaled")?;
    for Batch(values) in channels.receiver("batches")? {
        if values.iter().any(|value| value.is_nan()) {
            return Err(NotANumber.into());
        }
        output.send(Batch(values.iter().map(|value| 2.0 * value).collect()))?;
    }
    Ok(())
}

fn norm(channels: &Registry, _: &[Batch]) -> Result<(), BoxError> {
    let output = channels.sender("norms")?;
    for Batch(values) in channels.receiver("scaled")? {
        output.send(values.iter().map(|value| value.abs()).sum::<f64>())?;
    }
    Ok(())
}

fn build() -> Result<(Registry, Vec<Stage>), BoxError> {
    let config = [
        ("load", load as Kernel, 1, "batches", "batch", Some(4)),
        ("scale", scale, 3, "scaled", "batch", Some(0)),
        ("norm", norm, 2, "norms", "f64", None),
    ];
    let channels = Registry::new();
    channels.register::<Batch>("batch")?;
    let mut stages = Vec::new();
    for (line, (kind, kernel, replicas, output, type_name, capacity)) in (1..).zip(config) {
        channels.create(output, type_name, capacity)?;
        let op = Op::new(kind).with_call_stack([format!("model.toml:{line}")]);
        stages.push(Stage {
            op,
            kernel,
            replicas,
            output,
        });
    }
    Ok((channels, stages))
}

fn epoch(channels: &Registry, stages: &[Stage], data: &[Batch]) -> Result<f64, GroupError> {
    channels.reset_all();
    Group::new(channels).sealed().run(|scope| {
        for stage in stages {
            let replica = |_| scope.go(&stage.op, || (stage.kernel)(channels, data));
            let replicas = (0..stage.replicas).map(replica);
            scope.close_after(replicas, channels.get(stage.output)?);
        }
        Ok(channels.receiver::<f64>("norms")?.iter().sum())
    })
}

#[test]
fn an_operator_fails_midway_through_the_second_of_three_epochs() {
    let (channels, stages) = build().unwrap();
    let good: Vec<_> = (1..=100).map(|n| Batch(vec![f64::from(n), -1.0])).collect();
    let mut bad = good.clone();
    bad[50].0[0] = f64::NAN;

    for _ in 0..20 {
        assert_eq!(epoch(&channels, &stages, &good).unwrap(), 10_300.0);

        let error = epoch(&channels, &stages, &bad).unwrap_err();
        assert_eq!(
            error.to_string(),
            "operator created at:\n  model.toml:2\nthe batch holds a NaN\n[operator < scale > error]"
        );
        assert_eq!(
            (blamed(&error), error.downcast_ref()),
            ("scale", Some(&NotANumber))
        );
        assert!(channels.get("batches").unwrap().stats().received > 50);
        assert_eq!(channels.to_string().matches("failed").count(), 3);

        assert_eq!(epoch(&channels, &stages, &good[..10]).unwrap(), 130.0);
        assert_eq!(channels.get("norms").unwrap().stats().received, 10);
    }
}
