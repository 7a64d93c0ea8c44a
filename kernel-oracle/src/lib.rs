//! A [`Device`] for tests that runs kernels slowly, and finds the bugs that other devices let through.
//!
//! ```
//! let device = kernel_oracle::device();
//! // Upload, launch and download as usual. A launch that has a race or a bad index returns an error.
//! # assert!(kernel_oracle::take_reports(&device).is_empty());
//! ```
//!
//! It lowers the source that a kernel's record names, and interprets that module with no optimisation. Of the native
//! targets' code it uses only the formulas for `exp`, `sin` and the like, so that it can judge them bit for bit.

#![forbid(unsafe_code)]

mod backend;
mod expression;
mod load;
mod math;
mod memory;
mod number;
mod races;
mod report;
mod statement;
mod subgroup;
mod workgroup;

use kernel_rt::{Device, Error, ErrorKind};

pub use report::{Finding, Report};

/// How the oracle runs kernels. A correct kernel works under all of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The lanes of a subgroup: a power of two from 4 to 128. The default is 32, as on the CPU and on CUDA.
    pub subgroup_size: u32,
    /// The order of the workgroups, and of the invocations at each statement.
    pub order: Order,
    /// The most rounds that the loops of one workgroup may take together. The default is a million.
    pub step_limit: u64,
    /// Whether warnings are printed to standard error. They are by default.
    pub print_warnings: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { subgroup_size: 32, order: Order::Forward, step_limit: 1_000_000, print_warnings: true }
    }
}

/// An order of invocations and workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// By rising index.
    Forward,
    /// By falling index.
    Reverse,
    /// Mixed up, the same way for the same seed.
    Shuffled(u64),
}

/// The oracle, with the default [`Options`].
pub fn device() -> Device {
    Device::new(backend::Oracle::new(Options::default()))
}

/// The oracle, with these options.
///
/// # Errors
/// If the subgroup size is not one that a device can have.
pub fn device_with(options: Options) -> Result<Device, Error> {
    let size = options.subgroup_size;
    if !size.is_power_of_two() || !(4..=128).contains(&size) {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("a subgroup has 4, 8, 16, 32, 64 or 128 lanes, not {size}"),
        ));
    }
    Ok(Device::new(backend::Oracle::new(options)))
}

/// All that an oracle has found since the last call, warnings included. Any other device has found nothing.
pub fn take_reports(device: &Device) -> Vec<Report> {
    device.backend::<backend::Oracle>().map(backend::Oracle::take_reports).unwrap_or_default()
}
