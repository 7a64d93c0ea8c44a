//! Facts that are inferred from a validated module, whichever language it came from.

mod capabilities;
mod limits;
pub mod loops;
pub mod operands;
mod overrides;
pub mod reach;
mod stages;
mod uniformity;

pub(crate) use capabilities::capabilities;
pub(crate) use limits::check_limits;
pub use limits::{MAX_INVOCATIONS, MAX_PRIVATE_BYTES, MAX_WORKGROUP_BYTES};
pub(crate) use overrides::overrides_used;
pub(crate) use stages::check_stages;
pub use uniformity::check_uniformity;
