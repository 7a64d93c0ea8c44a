//! What the CUDA device adds to the driver's own calls: a launch with its wait, and transfers.

use std::ffi::CString;
use std::time::Instant;

use cudarc::driver::{CudaContext, result};
use kernel_rt::{Device, Grid};

use crate::Result;
use crate::bindings::kernels::wgsl::tiny::{Main, Params};

const ROUNDS: usize = 15;

/// The workload `tiny`, with its two arguments passed as the driver's own API would have them.
const BARE_KERNEL: &str = ".version 7.0
.target sm_70
.address_size 64
.visible .entry tiny(.param .u64 address, .param .u32 value) {
    .reg .b64 %address;
    .reg .b32 %value;
    ld.param.u64 %address, [address];
    ld.param.u32 %value, [value];
    st.u32 [%address], %value;
    ret;
}";

/// Prints the median microseconds of each, from turns of `count` calls.
fn compare(
    name: &str,
    count: u32,
    ours: &mut dyn FnMut() -> Result<()>,
    bare: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..2 * ROUNDS {
        let start = Instant::now();
        (0..count).try_for_each(|_| if round % 2 == 0 { ours() } else { bare() })?;
        times[round % 2].push(start.elapsed() / count);
    }
    let [ours, bare] = times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e6);
    println!("| {name} | {ours:.2} | {bare:.2} | {:.3} |", ours / bare);
    Ok(())
}

pub(crate) fn run() -> Result<()> {
    let (device, stream) = (Device::cuda(0)?, CudaContext::new(0)?.new_stream()?);
    println!("| µs | cuda | bare driver | ratio |\n|---|--:|--:|--:|");

    let (mut dst, text) = (device.zeroed(1)?, CString::new(BARE_KERNEL)?);
    // SAFETY: the context is current, and the text ends in a zero.
    let (function, mut address) = unsafe {
        (
            result::module::get_function(result::module::load_data(text.as_ptr().cast())?, c"tiny".into())?,
            result::malloc_sync(4)?,
        )
    };
    let mut value = 42u32;
    let ours = &mut || {
        Main { params: &Params { value: 42 }, dst: &mut dst }.launch(&device, Grid::groups(1))?;
        Ok(device.wait()?)
    };
    // SAFETY: the kernel takes these two arguments, and writes the four bytes at the address.
    compare("launch and wait", 1000, ours, &mut || unsafe {
        let arguments = &mut [(&raw mut address).cast(), (&raw mut value).cast()];
        result::launch_kernel(function, (1, 1, 1), (1, 1, 1), 0, stream.cu_stream(), arguments)?;
        Ok(result::stream::synchronize(stream.cu_stream())?)
    })?;

    for (size, words, count) in [("64 KiB", 1 << 14, 200), ("64 MiB", 1 << 24, 2)] {
        let (mut host, mut other) = (vec![1u32; words], vec![1u32; words]);
        let (mut buffer, mut slice) = (device.upload(&host)?, stream.clone_htod(&host)?);
        let ours = &mut || Ok(buffer.write(&host).and_then(|()| device.wait())?);
        let bare = &mut || Ok(stream.memcpy_htod(&host, &mut slice).and_then(|()| stream.synchronize())?);
        compare(&format!("upload {size}"), count, ours, bare)?;
        let bare = &mut || Ok(stream.memcpy_dtoh(&slice, &mut other).and_then(|()| stream.synchronize())?);
        compare(&format!("download {size}"), count, &mut || Ok(buffer.read(&mut host)?), bare)?;
    }
    Ok(())
}
