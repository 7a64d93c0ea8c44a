//! The workloads through their generated bindings, as a user launches them.

use kernel_rt::{Buffer, Codec, Device, Grid};

use crate::{Case, Loaded, Request, Result};

pub(crate) mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// Matches a workload's name against `folder/module(read buffers; written buffers)`, and loads it.
macro_rules! workloads {
    ($case:ident, $device:ident; $($folder:ident / $module:ident($($read:ident),*; $($written:ident),*))*) => {
        match $case.workload.as_str() {
            $(concat!(stringify!($folder), "/", stringify!($module)) => {
                use kernels::$folder::$module::{Params, Main};
                let (params, grid, mut inputs) = (Params::read(&[&$case.params[..], &[0; 16]].concat()), Grid::groups($case.groups), $case.buffers.iter());
                $(let $read = $device.upload(inputs.next().ok_or("a buffer is missing")?)?.cast();)*
                $(let mut $written = $device.upload(inputs.next().ok_or("a buffer is missing")?)?.cast();)*
                let device = $device.clone();
                Box::new(move |request| Ok(match request {
                    Request::Run(count) => {
                        for _ in 0..count {
                            Main { params: &params, $($read: &$read,)* $($written: &mut $written,)* }.launch(&device, grid)?;
                        }
                        device.wait()?;
                        Vec::new()
                    }
                    Request::Read(index) => {
                        let readers: &[&dyn Fn() -> _] = &[$(&|| bytes_of(&$read),)* $(&|| bytes_of(&$written),)*];
                        readers[index]()?
                    }
                })) as Loaded
            })*
            other => return Err(format!("no workload `{other}`").into()),
        }
    };
}

pub(crate) fn load(case: &Case, device: &str) -> Result<(String, Loaded)> {
    let device = Device::named(device)?;
    let loaded = workloads! { case, device;
        wgsl/black_scholes(spot, strike, years; call, put)
        wgsl/blur5x5(src; dst)
        wgsl/histogram(values; bins)
        wgsl/mandelbrot(; counts)
        wgsl/matmul(a, b; c)
        wgsl/nbody(bodies; accel)
        wgsl/reduce(values; partials)
        wgsl/saxpy(x; y)
        wgsl/softmax(src; dst)
        wgsl/spmv(row_start, columns, values, x; y)
        wgsl/tiny(; dst)
        wgsl/bitonic(src; dst)
        wgsl/heat3d(src; dst)
        wgsl/kmeans(points, centres; labels, counts)
        wgsl/layer_norm(src, gain; dst)
        wgsl/search(sorted, keys; places)
        wgsl/conv1d(src, weights; dst)
        wgsl/matvec(a, x; y)
        wgsl/pendulum(start; end)
        wgsl/scan(src; dst)
        wgsl/transpose(src; dst)
        rust/black_scholes(spot, strike, years; call, put)
        rust/blur5x5(src; dst)
        rust/histogram(values; bins)
        rust/mandelbrot(; counts)
        rust/matmul(a, b; c)
        rust/nbody(bodies; accel)
        rust/reduce(values; partials)
        rust/saxpy(x; y)
        rust/softmax(src; dst)
        rust/spmv(row_start, columns, values, x; y)
        rust/tiny(; dst)
    };
    Ok((device.name(), loaded))
}

fn bytes_of<T: Codec>(buffer: &Buffer<T>) -> Result<Vec<u8>> {
    Ok(kernel_rt::codec::encode_slice(&buffer.to_vec()?)?.into_owned())
}
