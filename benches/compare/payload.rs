//! The values that are sent. Each carries a number, so that delivery can be checked.

use std::hint::black_box;

pub trait Payload: Send + Unpin + 'static {
    const NAME: &str;

    fn new(id: u64) -> Self;
    fn id(&self) -> u64;
}

impl Payload for u64 {
    const NAME: &str = "u64";

    #[inline]
    fn new(id: u64) -> Self {
        id
    }

    #[inline]
    fn id(&self) -> u64 {
        *self
    }
}

/// Eight ASCII characters of seven bits each: decimal digits would cost more than the channel.
impl Payload for String {
    const NAME: &str = "string";

    #[inline]
    fn new(id: u64) -> Self {
        let digits: [u8; 8] = std::array::from_fn(|place| (id >> (7 * place)) as u8 & 0x7f);
        String::from_utf8(digits.to_vec()).expect("seven-bit bytes are ASCII")
    }

    #[inline]
    fn id(&self) -> u64 {
        (self.bytes().rev()).fold(0, |id, digit| id << 7 | u64::from(digit))
    }
}

pub struct Block([u64; 32]);

impl Payload for Block {
    const NAME: &str = "256b";

    #[inline]
    fn new(id: u64) -> Self {
        Self([id; 32])
    }

    #[inline]
    fn id(&self) -> u64 {
        // Without this, an inlined receive could copy just the word that is read.
        black_box(&self.0)[31]
    }
}
