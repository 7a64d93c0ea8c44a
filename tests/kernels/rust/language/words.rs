//! Collects results as words, the same way in a kernel and on the host.

use kernel_rt::prelude::*;

/// The words of output that one pair of inputs gets.
pub const WORDS: usize = 1024;

pub struct Words<'a> {
    out: &'a mut [u32],
    len: usize,
}

impl<'a> Words<'a> {
    /// The part of `out` for this invocation.
    pub fn of(t: Thread, out: &'a mut [u32]) -> Self {
        Self::new(&mut out[t.global_index() * WORDS..][..WORDS])
    }

    pub fn new(out: &'a mut [u32]) -> Self {
        Self { out, len: 0 }
    }

    pub fn put(&mut self, value: impl Record) {
        value.record(self);
    }
}

pub trait Record {
    fn record(self, words: &mut Words<'_>);
}

impl Record for u32 {
    fn record(self, words: &mut Words<'_>) {
        words.out[words.len] = self;
        words.len += 1;
    }
}

impl Record for i32 {
    fn record(self, words: &mut Words<'_>) {
        words.put(self as u32);
    }
}

impl Record for usize {
    fn record(self, words: &mut Words<'_>) {
        words.put(self as u32);
    }
}

impl Record for bool {
    fn record(self, words: &mut Words<'_>) {
        words.put(u32::from(self));
    }
}

impl Record for u64 {
    fn record(self, words: &mut Words<'_>) {
        words.put((self as u32, (self >> 32) as u32));
    }
}

impl Record for f32 {
    /// All NaNs are alike, and so are the zeros, which `min` and `max` may mix up.
    fn record(self, words: &mut Words<'_>) {
        words.put(if self.is_nan() {
            1 << 31
        } else if self == 0.0 {
            0
        } else {
            self.to_bits()
        });
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    fn record(self, words: &mut Words<'_>) {
        self.0.record(words);
        self.1.record(words);
    }
}

impl<T: Record + Default> Record for Option<T> {
    fn record(self, words: &mut Words<'_>) {
        words.put(self.is_some());
        words.put(self.unwrap_or_default());
    }
}

impl<T: Record, const N: usize> Record for [T; N] {
    fn record(self, words: &mut Words<'_>) {
        for value in self {
            words.put(value);
        }
    }
}
