use std::thread;

use anychan::exec::{Registry, RegistryError};
use anychan::{ChannelHolder, ElementType, ErrorKind, Select};

use crate::support::{OnDrop, wait_until};

struct Tensor;

#[test]
fn a_channel_is_made_from_names_and_a_capacity() {
    let registry = Registry::new();
    registry.register::<Tensor>("tensor").unwrap();
    let config = [
        ("a", "i32", Some(0), ElementType::of::<i32>()),
        ("b", "String", Some(10), ElementType::of::<String>()),
        ("c", "tensor", None, ElementType::of::<Tensor>()),
        ("d", "()", Some(usize::MAX), ElementType::of::<()>()),
    ];
    for (name, type_name, capacity, element_type) in config {
        let created = registry.create(name, type_name, capacity).unwrap();
        assert_eq!(created.element_type(), Some(element_type));
        assert_eq!(created.capacity(), capacity);
        assert_eq!(registry.clone().get(name).unwrap().id(), created.id());
    }
    assert_eq!(registry.names(), ["a", "b", "c", "d"]);
}

#[test]
fn every_scalar_is_built_in_under_its_rust_name() {
    let registry = Registry::new();
    let scalars = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";
    for name in scalars.split(' ') {
        assert_eq!(registry.element_type(name).unwrap().name(), name);
    }
}

#[test]
fn an_unknown_channel_lists_what_exists() {
    let registry = Registry::new();
    let message = registry.get("c").unwrap_err().to_string();
    assert_eq!(message, "there is no channel `c`; channels: none");

    registry.create("b", "u8", 1).unwrap();
    registry.create("a", "u8", 1).unwrap();
    for error in [
        registry.get("c").unwrap_err(),
        registry.reset("c").unwrap_err(),
        registry.remove("c").unwrap_err(),
        registry.sender::<u8>("c").unwrap_err(),
        registry.receiver::<u8>("c").unwrap_err(),
    ] {
        assert_eq!(
            error.to_string(),
            "there is no channel `c`; channels: `a`, `b`"
        );
    }
}

#[test]
fn a_duplicate_channel_is_refused_and_the_first_is_kept() {
    let registry = Registry::new();
    let first = registry.create("a", "u8", 1).unwrap();
    for error in [
        registry.create("a", "bool", 2).unwrap_err(),
        registry
            .insert("a", &ChannelHolder::bounded::<u8>(1))
            .unwrap_err(),
    ] {
        assert_eq!(
            error.to_string(),
            "there is a channel `a` already; channels: `a`"
        );
    }
    assert_eq!(registry.get("a").unwrap().id(), first.id());
    assert!(!first.is_closed());
}

#[test]
fn unknown_and_duplicate_types_list_what_exists() {
    let registry = Registry::new();
    registry.register::<Tensor>("tensor").unwrap();
    let unknown = registry.create("a", "tenser", 1).unwrap_err();
    let duplicate = registry.register::<u8>("tensor").unwrap_err();
    assert!(matches!(&unknown, RegistryError::UnknownType { name, .. } if name == "tenser"));
    assert!(matches!(duplicate, RegistryError::DuplicateType { .. }));
    for error in [unknown, duplicate] {
        assert!(
            error.to_string().contains("`isize`, `tensor`, `u128`"),
            "{error}"
        );
    }
    assert!(registry.names().is_empty());
    assert_eq!(
        registry.element_type("tensor").unwrap(),
        ElementType::of::<Tensor>()
    );
}

#[test]
fn a_wrong_type_names_the_channel_and_both_types() {
    let registry = Registry::new();
    registry.create("weights", "f32", 1).unwrap();
    for error in [
        registry.sender::<bool>("weights").unwrap_err(),
        registry.receiver::<bool>("weights").unwrap_err(),
    ] {
        let message = error.to_string();
        assert!(
            ["weights", "f32", "bool"]
                .iter()
                .all(|it| message.contains(it)),
            "{message}"
        );
    }
}

#[test]
fn insert_takes_any_initialised_holder() {
    let registry = Registry::new();
    let error = registry.insert("a", &ChannelHolder::new()).unwrap_err();
    assert!(matches!(error, RegistryError::Uninitialized { .. }));

    registry
        .insert("a", &ChannelHolder::bounded::<Tensor>(3))
        .unwrap();
    assert!(registry.to_string().contains("Tensor"));
    assert!(registry.reset("a").unwrap().is::<Tensor>());
}

#[test]
fn reset_starts_an_epoch_that_old_handles_do_not_follow() {
    for capacity in [Some(2), None] {
        let registry = Registry::new();
        let old = registry.create("a", "u8", capacity).unwrap();
        old.send(1_u8).unwrap();

        registry.reset_all();
        let new = registry.get("a").unwrap();
        assert!(new.is::<u8>() && new.is_empty() && !new.is_closed());
        assert_eq!(new.capacity(), capacity);
        new.send(2_u8).unwrap();
        assert_eq!(old.recv::<u8>().unwrap(), 1);
        assert_eq!(old.recv::<u8>().unwrap_err().kind(), ErrorKind::Closed);
    }
}

#[test]
fn reset_and_close_all_release_blocked_threads() {
    for end in [Registry::reset_all, Registry::close_all] {
        let registry = Registry::new();
        let (a, b) = (
            registry.create("a", "u8", 0).unwrap(),
            registry.create("b", "u8", 0).unwrap(),
        );
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(a.send(1_u8).unwrap_err().into_inner(), 1));
            scope.spawn(|| assert_eq!(b.recv::<u8>().unwrap_err().kind(), ErrorKind::Closed));
            wait_until(|| a.stats().waiting_senders == 1 && b.stats().waiting_receivers == 1);
            end(&registry);
        });
    }
}

#[test]
fn remove_hands_the_channel_over_and_frees_its_name() {
    let registry = Registry::new();
    registry.create("a", "u8", 1).unwrap().send(7_u8).unwrap();
    let removed = registry.remove("a").unwrap();
    assert!(!removed.is_closed());
    assert_eq!(removed.recv::<u8>().unwrap(), 7);
    assert!(registry.create("a", "bool", 1).unwrap().is::<bool>());
}

#[test]
fn a_destructor_in_a_backlog_may_use_the_registry() {
    let registry = Registry::new();
    registry.register::<Box<dyn Send>>("box").unwrap();
    let inside = registry.clone();
    let value = OnDrop(move || drop(inside.create("made in drop", "u8", 1)));
    registry
        .create("a", "box", 1)
        .unwrap()
        .send::<Box<dyn Send>>(Box::new(value))
        .unwrap();
    registry.reset("a").unwrap();
    assert_eq!(registry.names(), ["a", "made in drop"]);
}

#[test]
fn of_racing_creators_exactly_one_wins_each_name() {
    let registry = Registry::new();
    let create = || {
        (0..200)
            .filter(|n| registry.create(&n.to_string(), "u8", 1).is_ok())
            .count()
    };
    let created: usize = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(create));
        threads.map(|thread| thread.join().unwrap()).iter().sum()
    });
    assert_eq!((created, registry.names().len()), (200, 200));
}

#[test]
fn the_table_shows_type_fill_counts_and_waiters() {
    let registry = Registry::new();
    let full = registry.create("full", "u8", 2).unwrap();
    let idle = registry.create("idle", "String", None).unwrap();
    let lost = registry.create("lost", "u8", 5).unwrap();
    registry.create("shut", "bool", 0).unwrap().close();
    lost.send(1_u8).unwrap();
    lost.abort("why");
    full.send_many(&mut vec![1_u8, 2]).unwrap();
    full.recv::<u8>().unwrap();
    full.send(3_u8).unwrap();

    let table = thread::scope(|scope| {
        scope.spawn(|| full.send(4_u8).is_ok());
        scope.spawn(|| idle.recv::<String>());
        wait_until(|| full.stats().waiting_senders == 1 && idle.stats().waiting_receivers == 1);
        let table = registry.to_string();
        registry.close_all();
        table
    });
    let expected = "\
channel  type    state   fill         sent  received  discarded  waiting to send  waiting to receive
full     u8      open    2/2          3     1         0          1                0
idle     String  open    0/unbounded  0     0         0          0                1
lost     u8      failed  0/5          1     0         1          0                0
shut     bool    closed  0/0          0     0         0          0                0";
    assert_eq!(table, expected);
}

#[test]
fn a_mistake_among_thousands_of_names_gets_only_the_nearest() {
    let registry = Registry::new();
    for n in 0..4000 {
        registry.register::<u8>(&format!("type {n}")).unwrap();
        registry.create(&format!("edge {n}"), "u8", 0).unwrap();
    }
    for (error, nearest) in [
        (
            registry.get("egde 1234").unwrap_err(),
            "channels: `edge 1234`",
        ),
        (
            registry.reset("egde 1234").unwrap_err(),
            "channels: `edge 1234`",
        ),
        (
            registry.create("edge 77", "u8", 0).unwrap_err(),
            "channels: `edge 77`",
        ),
        (
            registry.create("new", "tpye 1234", 0).unwrap_err(),
            "types: `type 1234`",
        ),
        (
            registry.register::<u8>("type 77").unwrap_err(),
            "types: `type 77`",
        ),
    ] {
        let message = error.to_string();
        assert!(
            message.len() < 200 && message.contains(nearest),
            "{message}"
        );
        // What `unwrap` and `main` print.
        assert!(format!("{error:?}").len() < 300);
    }
}

#[test]
fn a_mismatch_names_the_channel_and_its_registered_type_on_every_handle() {
    let registry = Registry::new();
    registry.register::<Tensor>("matrix").unwrap();
    registry.create("weights", "matrix", 1).unwrap();
    for holder in [
        registry.get("weights").unwrap(),
        registry.reset("weights").unwrap(),
    ] {
        let (tx, rx) = (holder.any_sender().unwrap(), holder.any_receiver().unwrap());
        let (mut select, mut erased) = (Select::<bool>::new(), Select::new());
        let arm = erased
            .send_any(&tx, anychan::AnyValue::new(Tensor))
            .unwrap();
        for message in [
            erased
                .refill(arm, anychan::AnyValue::new(true))
                .unwrap_err()
                .to_string(),
            holder.send(true).unwrap_err().to_string(),
            holder.try_recv::<bool>().unwrap_err().to_string(),
            holder.sender::<bool>().unwrap_err().to_string(),
            tx.try_send(true).unwrap_err().to_string(),
            rx.recv::<bool>().unwrap_err().to_string(),
            select.recv(&rx).unwrap_err().to_string(),
            select.send(&holder, true).unwrap_err().to_string(),
        ] {
            let is_named = message.contains("channel `weights` carries `matrix`");
            assert!(is_named && message.contains("not `bool`"), "{message}");
        }
    }
}

#[test]
fn values_of_cloneable_and_built_in_types_can_be_cloned_in_every_epoch() {
    fn can_clone<T: Send + 'static>(holder: ChannelHolder, value: T) -> bool {
        assert!(holder.send(value).is_ok());
        holder.recv_any().unwrap().try_clone().is_ok()
    }
    let registry = Registry::new();
    registry.register_cloneable::<Vec<u8>>("bytes").unwrap();
    registry.register::<Vec<u8>>("opaque").unwrap();
    for name in ["bytes", "opaque", "String"] {
        registry.create(name, name, 1).unwrap();
    }
    for _ in 0..2 {
        assert!(can_clone(registry.get("bytes").unwrap(), vec![1_u8]));
        assert!(!can_clone(registry.get("opaque").unwrap(), vec![1_u8]));
        assert!(can_clone(registry.get("String").unwrap(), String::new()));
        registry.reset_all();
    }
}

#[test]
fn a_weighted_channel_needs_a_weight_and_keeps_it_in_every_epoch() {
    let registry = Registry::new();
    let refused = registry.create_weighted("lines", "String", 8).unwrap_err();
    assert!(matches!(refused, RegistryError::NoWeight { .. }));
    registry.register_weight(String::len);
    registry.create_weighted("lines", "String", 8).unwrap();
    for _ in 0..2 {
        let lines = registry.get("lines").unwrap();
        lines.send("six by".to_owned()).unwrap();
        assert!(lines.try_send("tes".to_owned()).is_err());
        assert!(registry.to_string().contains(" 6/8 "));
        assert!(lines.recv_any().unwrap().try_clone().is_ok());
        registry.reset_all();
    }
}
