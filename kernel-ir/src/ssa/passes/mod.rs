//! Passes over what one invocation does. Each takes a body and returns a new one.

mod dead;
mod defer;
mod expand;
mod fuse;
mod nests;
mod predicate;
mod promote;
mod unroll;
mod zero;

pub(super) use self::dead::remove_dead_code;
pub(super) use self::defer::defer_checks;
pub(super) use self::expand::{Expansion, expand};
pub(super) use self::fuse::{fuse, unfuse_sums};
pub(super) use self::nests::unroll_nests;
pub(super) use self::predicate::predicate;
pub(super) use self::promote::promote;
pub(super) use self::unroll::{Checks, can_unroll, unroll, unroll_partly};
pub(super) use self::zero::zero_workgroup_memory;
