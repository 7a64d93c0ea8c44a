//! Rust kernels on every device.

mod faults;
mod language;
mod layout;
mod real;
mod threads;

#[path = "../../kernels/rust/mod.rs"]
#[allow(dead_code, unreachable_pub, clippy::all, reason = "most of it is only checked, and tries out odd code")]
mod sources;

use kernel_rt::{Device, Error, ErrorKind};

/// Runs a test on each device that can run its kernels. The CPU always can.
fn on_each_device(test: impl Fn(&Device) -> Result<(), Error>) {
    on_these(tests::devices(), test);
}

fn on_these(devices: &[Device], test: impl Fn(&Device) -> Result<(), Error>) {
    for device in devices {
        match test(device) {
            Err(error) if error.kind() == ErrorKind::Unsupported && !device.name().starts_with("CPU") => {
                tests::skip(format!("{device}: {error}"));
            }
            result => result.unwrap_or_else(|error| panic!("on {device}: {error}")),
        }
    }
}

/// Numbers that look random, and are the same in every run.
fn noise(count: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..)).collect()
}
