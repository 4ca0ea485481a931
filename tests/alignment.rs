//! An `AnyValue` keeps its value aligned, however strict the alignment.
//!
//! `scripts/check-msrv` also runs this against the lowest versions of the dependencies, so it
//! must need no dev-dependency.

use std::hint::black_box;

use anychan::AnyValue;

fn assert_aligned<T: Default + Send + 'static>() {
    // Values at many addresses, so that not all are aligned by luck.
    for (n, value) in Vec::from_iter((0..64).map(|_| AnyValue::new(T::default())))
        .iter_mut()
        .enumerate()
    {
        let shared = std::ptr::from_ref(value.downcast_ref::<T>().unwrap());
        let unique = std::ptr::from_mut(value.downcast_mut::<T>().unwrap());
        // The compiler would otherwise assume that a reference is aligned.
        for address in black_box([shared.addr(), unique.addr()]) {
            let name = std::any::type_name::<T>();
            assert_eq!(address % align_of::<T>(), 0, "value {n} of {name}");
        }
    }
}

#[test]
fn an_over_aligned_value_gives_aligned_references() {
    macro_rules! check {
        ($($alignment:literal)+) => {$({
            #[derive(Default)]
            #[repr(align($alignment))]
            struct Empty;

            #[derive(Default)]
            #[repr(align($alignment))]
            struct Small(#[expect(dead_code, reason = "it only takes up room")] u8);

            assert_aligned::<Empty>();
            assert_aligned::<Small>();
        })+};
    }
    check!(16 32 64 4096);
}
