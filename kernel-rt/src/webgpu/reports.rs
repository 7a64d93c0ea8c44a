//! What launches leave on the GPU for the next wait to report: faults, and indirect grids that were too large.

use std::sync::Arc;

use super::Gpu;
use super::dispatch::Command;
use super::pipeline::Pipeline;
use crate::gpu::lock;
use crate::{Error, ErrorKind};

/// A pipeline's report is its fault word, and then the counts of its latest indirect launch.
pub(super) const REPORT_BYTES: u64 = 16;
pub(super) const COUNTS_AT: u64 = 4;

/// The pipelines that may have something to report, in the order of their first launches.
#[derive(Default)]
pub(super) struct Reports {
    /// With each, whether it is in a program's own encoder, and so may run at any time.
    expected: Vec<(Arc<Pipeline>, bool)>,
}

impl Reports {
    pub(super) fn expect(&mut self, commands: &[Command], at_any_time: bool) {
        for command in commands {
            let Command::Dispatch(dispatch, _) = command else { continue };
            if dispatch.reports() {
                match self.expected.iter_mut().find(|(pipeline, _)| Arc::ptr_eq(pipeline, &dispatch.pipeline)) {
                    Some((_, always)) => *always |= at_any_time,
                    None => self.expected.push((dispatch.pipeline.clone(), at_any_time)),
                }
            }
        }
    }
}

impl Gpu {
    /// Clears all reports, and returns one. It waits if any are expected.
    pub(super) fn collect_reports(&self) -> Result<(), Error> {
        let _turn = lock(&self.collecting);
        self.owed.settle(self.take_reports()?)
    }

    fn take_reports(&self) -> Result<Vec<Error>, Error> {
        self.flush();
        let pipelines: Vec<_> = {
            let expected = &mut lock(&self.reports).expected;
            let all = expected.iter().map(|(pipeline, _)| pipeline.clone()).collect();
            expected.retain(|&(_, always)| always);
            all
        };
        if pipelines.is_empty() {
            return Ok(Vec::new());
        }
        let gather = |encoder: &mut wgpu::CommandEncoder, staging: &wgpu::Buffer| {
            for (index, pipeline) in (0..).zip(&pipelines) {
                encoder.copy_buffer_to_buffer(&pipeline.report, 0, staging, index * REPORT_BYTES, REPORT_BYTES);
                encoder.clear_buffer(&pipeline.report, 0, None);
            }
        };
        self.staged(pipelines.len() as u64 * REPORT_BYTES, gather, |bytes| {
            let reports = bytes.as_chunks::<4>().0.as_chunks::<4>().0;
            let reports = pipelines.iter().zip(reports);
            reports.filter_map(|(pipeline, words)| self.judge(pipeline, words.map(u32::from_le_bytes)).err()).collect()
        })
    }

    fn judge(&self, pipeline: &Pipeline, [fault, counts @ ..]: [u32; 4]) -> Result<(), Error> {
        let most = self.limits.max_compute_workgroups_per_dimension;
        Error::check_fault(pipeline.kernel, fault)?;
        if counts.iter().any(|&count| count > most) && !counts.contains(&0) {
            let why = format!("the indirect grid {counts:?} did not run: the limit along an axis is {most}");
            Err(Error::new(ErrorKind::Limit, why).in_kernel(pipeline.kernel))
        } else {
            Ok(())
        }
    }
}
