//! Facts about code, which change nothing.

mod cluster;
pub(super) mod cost;
mod counter;
mod tally;
mod variance;

pub use self::cluster::{Cluster, Clusters};
pub use self::cost::work_per_invocation;
pub(crate) use self::counter::Counter;
pub(super) use self::counter::{carried_range, step_of};
pub use self::tally::Tally;
pub use self::variance::{Shape, Variances};
pub(super) use self::variance::{Sources, Variance};
