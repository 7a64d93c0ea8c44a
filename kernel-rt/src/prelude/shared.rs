//! Memory that invocations share.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering};

/// Workgroup memory: a kernel's parameter `&mut Shared<[T; N]>`. Each workgroup has its own, which starts as zeros.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Shared<T>(T);

impl<T> Shared<T> {
    /// Makes one on the host, to test a function that takes it.
    pub const fn new(content: T) -> Self {
        Self(content)
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// An `f32` that many invocations can add to. In a buffer, it needs the capability `atomic-f32`.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct AtomicF32(AtomicU32);

impl AtomicF32 {
    /// Makes one on the host, to test a function that takes it.
    pub const fn new(value: f32) -> Self {
        Self(AtomicU32::new(value.to_bits()))
    }

    /// The value.
    pub fn load(&self, order: Ordering) -> f32 {
        f32::from_bits(self.0.load(order))
    }

    /// Replaces the value.
    pub fn store(&self, value: f32, order: Ordering) {
        self.0.store(value.to_bits(), order);
    }

    /// Adds to the value, and returns the old one.
    pub fn fetch_add(&self, value: f32, order: Ordering) -> f32 {
        f32::from_bits(self.0.update(order, Ordering::Relaxed, |old| (f32::from_bits(old) + value).to_bits()))
    }

    /// Subtracts from the value, and returns the old one.
    pub fn fetch_sub(&self, value: f32, order: Ordering) -> f32 {
        self.fetch_add(-value, order)
    }
}
