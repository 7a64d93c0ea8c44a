//! Launches and copies that are checked once and run many times.

use crate::backend::{Launch, Overrides, Region, Replay, Value};
use crate::{Argument, Buffer, Device, Error, Grid, Kernel};

/// Takes launches to run later. The `record` method of a generated launch struct calls this.
pub trait Recorder {
    /// Adds a launch, with the arguments of [`Device::launch`].
    ///
    /// # Errors
    /// If the device cannot run the kernel, or an argument or the grid does not fit.
    fn record(&mut self, kernel: &'static Kernel, grid: Grid, arguments: &[Argument<'_>]) -> Result<(), Error>;
}

/// A [`Sequence`] in the making, from [`Device::record`].
pub struct Recording {
    device: Device,
    steps: Vec<Step>,
}

/// Recorded work. It keeps its buffers alive and sees their content at each run. Uniforms stay as recorded.
pub struct Sequence {
    // Declared first, so that it is dropped while the steps still hold its memory.
    replay: Option<Replay>,
    recording: Recording,
}

/// One step of a [`Sequence`].
pub enum Step {
    /// A launch.
    Launch(StoredLaunch),
    /// A copy between two allocations.
    Copy {
        /// What is read.
        from: Region,
        /// What is overwritten.
        to: Region,
    },
}

/// A [`Launch`] that owns its arguments.
pub struct StoredLaunch {
    pub(crate) kernel: &'static Kernel,
    groups: [u32; 3],
    arguments: Vec<StoredArgument>,
    indirect: Option<Region>,
    overrides: Option<Overrides>,
}

enum StoredArgument {
    Uniform(Vec<u8>),
    Buffer { region: Region, writable: bool },
}

impl StoredLaunch {
    pub(crate) fn of(launch: &Launch<'_>) -> Self {
        let Launch { kernel, groups, arguments, indirect, overrides } = *launch;
        let store = |argument: &Argument| match argument.value {
            Value::Uniform(uniform) => StoredArgument::Uniform(uniform.to_vec()),
            Value::Buffer(region) => StoredArgument::Buffer { region: region.clone(), writable: argument.writable },
        };
        let arguments = arguments.iter().map(store).collect();
        Self { kernel, groups, arguments, indirect: indirect.cloned(), overrides: overrides.cloned() }
    }

    /// Lends the launch to `visit`.
    pub fn with<R>(&self, visit: impl FnOnce(&Launch<'_>) -> R) -> R {
        let arguments: Vec<_> = (self.arguments.iter())
            .map(|argument| match argument {
                StoredArgument::Uniform(bytes) => Argument::uniform_bytes(bytes),
                StoredArgument::Buffer { region, writable } => {
                    Argument { value: Value::Buffer(region), writable: *writable, format: None }
                }
            })
            .collect();
        let (indirect, overrides) = (self.indirect.as_ref(), self.overrides.as_ref());
        visit(&Launch { kernel: self.kernel, groups: self.groups, arguments: &arguments, indirect, overrides })
    }
}

impl Recording {
    pub(crate) fn new(device: Device) -> Self {
        Self { device, steps: Vec::new() }
    }

    /// Adds a copy between two buffers of the same size.
    ///
    /// # Errors
    /// If the sizes differ, or a buffer is of another device.
    pub fn copy<T>(&mut self, from: &Buffer<T>, to: &mut Buffer<T>) -> Result<(), Error> {
        self.device.check_copy(from.region(), to.region())?;
        if to.region().size() != 0 {
            self.steps.push(Step::Copy { from: from.region().clone(), to: to.region().clone() });
        }
        Ok(())
    }

    /// Ends the recording. Nothing has run yet.
    ///
    /// # Errors
    /// If the device failed.
    pub fn finish(self) -> Result<Sequence, Error> {
        Ok(Sequence { replay: self.device.backend.clone().prepare(&self.steps)?, recording: self })
    }
}

impl Recorder for Recording {
    fn record(&mut self, kernel: &'static Kernel, grid: Grid, arguments: &[Argument<'_>]) -> Result<(), Error> {
        self.device.supports(kernel)?;
        let launch = self.device.check_launch(kernel, grid, arguments)?;
        self.steps.extend(launch.map(|launch| Step::Launch(StoredLaunch::of(&launch))));
        Ok(())
    }
}

impl Sequence {
    /// Queues all the steps, in order.
    ///
    /// # Errors
    /// If a launch faults, or the device failed.
    pub fn run(&mut self) -> Result<(), Error> {
        if let Some(replay) = &mut self.replay {
            return replay();
        }
        let device = &self.recording.device;
        self.recording.steps.iter().try_for_each(|step| match step {
            Step::Launch(stored) => {
                stored.with(|launch| device.issue(launch)).map_err(|error| error.in_kernel(stored.kernel))
            }
            Step::Copy { from, to } => device.backend.copy(from, to),
        })
    }
}
