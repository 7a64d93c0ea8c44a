//! Submits launches in batches, since each submit leaves the GPU idle for some microseconds.
//!
//! The first launch after a wait goes at once, and each batch is then twice as long as the last. Whatever else uses the
//! queue submits the batch first. A device whose queue the program can reach has no batches, so that the program's
//! own work is always in order with ours.

use super::Gpu;
use super::dispatch::{Command, encode};
use crate::gpu::lock;

/// The most commands that wait for a submit.
const MAX_WAITING: usize = 32;

#[derive(Default)]
pub(super) struct Batch {
    waiting: Vec<Command>,
    /// How many may wait.
    room: usize,
    is_shared: bool,
}

impl Gpu {
    pub(super) fn queue(&self, command: Command) {
        let mut batch = lock(&self.batch);
        batch.waiting.push(command);
        if batch.is_shared || batch.waiting.len() > batch.room {
            batch.room = (2 * batch.room + 1).min(MAX_WAITING);
            self.submit_batch(&mut batch, |_| {});
        }
    }

    /// Submits what waits, and then what `more` encodes.
    pub(super) fn submit(&self, more: impl FnOnce(&mut wgpu::CommandEncoder)) {
        self.submit_batch(&mut lock(&self.batch), more);
    }

    pub(super) fn replay(&self, commands: &[Command]) {
        self.submit(|encoder| encode(encoder, commands));
        lock(&self.reports).expect(commands, false);
    }

    /// Submits what waits. A write through the queue must follow this, as it lands before the next submit.
    pub(super) fn flush(&self) {
        let mut batch = lock(&self.batch);
        if !batch.waiting.is_empty() {
            self.submit_batch(&mut batch, |_| {});
        }
    }

    /// Submits what waits, before the host waits for it.
    pub(super) fn drain(&self) {
        self.flush();
        lock(&self.batch).room = 0;
    }

    /// Ends batching, since the program is given a way to use the queue or our memory.
    pub(super) fn share(&self) {
        lock(&self.batch).is_shared = true;
        self.flush();
    }

    fn submit_batch(&self, batch: &mut Batch, more: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encode(&mut encoder, &batch.waiting);
        more(&mut encoder);
        self.queue.submit([encoder.finish()]);
        lock(&self.reports).expect(&batch.waiting, false);
        batch.waiting.clear();
    }
}
