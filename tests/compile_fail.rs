//! Programs that must not compile, and the errors that they get.
//!
//! After a deliberate change, `TRYBUILD=overwrite cargo test --test compile_fail` renews the
//! expected output.

#[test]
#[rustversion::attr(
    not(stable(1.95)),
    ignore = "the expected errors are in the wording of Rust 1.95"
)]
fn mistakes_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
