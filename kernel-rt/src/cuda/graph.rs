//! A recorded sequence as a CUDA graph.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUstreamCaptureMode};
use cudarc::driver::{CudaStream, DriverError, result};

use super::memory::address_of;
use super::program::Call;
use super::{ALIGNMENT, Cuda, driver_error};
use crate::Error;
use crate::backend::{Launch, Step};
use crate::gpu::regions;

enum Node {
    Launch(Call),
    Copy { from: CUdeviceptr, to: CUdeviceptr, size: usize },
}

pub(super) struct Graph {
    executable: sys::CUgraphExec,
    /// They own the uniforms that were too large for a parameter.
    _nodes: Vec<Node>,
    device: Arc<Cuda>,
}

// SAFETY: a graph may be used from any one thread at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// Gives `None` if there is no step, or one needs the host.
    pub(super) fn capture(device: Arc<Cuda>, steps: &[Step]) -> Result<Option<Self>, Error> {
        let nodes: Result<Option<Vec<_>>, _> = steps.iter().map(|step| node(&device, step)).collect();
        let Some(mut nodes) = nodes?.filter(|nodes| !nodes.is_empty()) else { return Ok(None) };
        // Other threads may be using the device's own stream, and the default stream cannot be captured.
        let stream = device.stream.context().new_stream().map_err(driver_error)?;
        let executable = instantiate(&stream, &mut nodes).map_err(driver_error)?;
        Ok(Some(Self { executable, _nodes: nodes, device }))
    }

    pub(super) fn launch(&self) -> Result<(), Error> {
        self.device.bind()?;
        // SAFETY: the sequence keeps its steps' memory alive, and that is freed in the order of this stream.
        unsafe { result::graph::launch(self.executable, self.device.stream.cu_stream()) }.map_err(driver_error)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        _ = self.device.bind();
        // SAFETY: this owns the graph, and the driver lets launches that are queued finish.
        _ = unsafe { result::graph::exec_destroy(self.executable) };
    }
}

fn node(device: &Cuda, step: &Step) -> Result<Option<Node>, Error> {
    let call = |launch: &Launch<'_>| {
        let is_aligned = |(_, region)| address_of(region).is_ok_and(|address| address % ALIGNMENT == 0);
        let syncs_grid = launch.kernel.capabilities.contains(&crate::record::Capability::GridSync);
        if launch.indirect.is_some() || syncs_grid || !regions(launch).all(is_aligned) {
            return Ok(None);
        }
        let call = device.program(launch.kernel).and_then(|program| program.call(launch));
        call.map(|call| Some(Node::Launch(call))).map_err(|error| error.in_kernel(launch.kernel))
    };
    match step {
        Step::Launch(stored) => stored.with(call),
        Step::Copy { from, to } => Ok(Some(Node::Copy { from: address_of(from)?, to: address_of(to)?, size: to.size })),
    }
}

/// Captures the nodes on a new stream, whose making left its context current.
fn instantiate(stream: &CudaStream, nodes: &mut [Node]) -> Result<sys::CUgraphExec, DriverError> {
    let mut executable = std::ptr::null_mut();
    // SAFETY: nothing runs during a capture, which is always ended. The graph is destroyed after its last use.
    unsafe {
        result::stream::begin_capture(stream.cu_stream(), CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let queued = nodes.iter_mut().try_for_each(|node| match *node {
            Node::Launch(ref mut call) => call.queue(stream),
            Node::Copy { from, to, size } => result::memcpy_dtod_async(to, from, size, stream.cu_stream()),
        });
        let graph = result::stream::end_capture(stream.cu_stream()).map_err(|error| queued.err().unwrap_or(error))?;
        let made = queued.and_then(|()| sys::cuGraphInstantiateWithFlags(&raw mut executable, graph, 0).result());
        _ = result::graph::destroy(graph);
        made.map(|()| executable)
    }
}
