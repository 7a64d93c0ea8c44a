//! The oracle as a kind of device.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kernel_ir::Module;
use kernel_rt::backend::{Backend, Launch, Memory, Overrides, Region, Value, print_lines};
use kernel_rt::{Error, ErrorKind, Kernel};
use rustc_hash::FxHashMap;

use crate::report::Report;
use crate::workgroup::{Halt, Workgroup};
use crate::{Options, load};

/// Front ends and the interpreter recurse as deeply as a kernel nests.
const STACK_BYTES: usize = 64 << 20;

type Bytes = Mutex<Vec<u8>>;

pub(crate) struct Oracle {
    options: Options,
    /// By the record's address and the overrides.
    modules: Mutex<FxHashMap<(usize, String), Arc<Module>>>,
    reports: Mutex<Vec<Report>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::new(ErrorKind::Device, format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn with_bytes<T>(region: &Region, visit: impl FnOnce(&mut [u8]) -> T) -> Result<T, Error> {
    Ok(visit(&mut lock(region.memory::<Bytes>()?)[region.offset()..][..region.size()]))
}

impl Oracle {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, modules: Mutex::default(), reports: Mutex::default() }
    }

    pub(crate) fn take_reports(&self) -> Vec<Report> {
        std::mem::take(&mut lock(&self.reports))
    }

    fn module(&self, kernel: &'static Kernel, overrides: &[(String, f64)]) -> Result<Arc<Module>, Error> {
        let key = (std::ptr::from_ref(kernel).addr(), format!("{overrides:?}"));
        if let Some(module) = lock(&self.modules).get(&key) {
            return Ok(Arc::clone(module));
        }
        let module = Arc::new(on_large_stack(|| load::module_of(kernel, overrides))?);
        lock(&self.modules).insert(key, Arc::clone(&module));
        Ok(module)
    }

    /// Prints new warnings, keeps all reports, and makes an error of the errors.
    fn conclude(&self, kernel: &Kernel, halt: Option<Halt>, reports: Vec<Report>) -> Result<(), Error> {
        let mut kept = lock(&self.reports);
        let errors: Vec<_> = reports.iter().filter(|report| report.is_error()).map(Report::to_string).collect();
        let last_message = reports.last().map(|report| report.message.clone()).unwrap_or_default();
        for report in reports {
            if self.options.print_warnings && !report.is_error() && !kept.contains(&report) {
                eprintln!("{report}\n");
            }
            kept.push(report);
        }
        match halt {
            Some(Halt::Unsupported(what)) => {
                Err(Error::new(ErrorKind::Unsupported, format!("the oracle cannot run {what}")))
            }
            Some(Halt::Fault(site)) if errors.len() == 1 => Err(Error::fault(kernel, site).with_message(last_message)),
            _ if errors.is_empty() => Ok(()),
            _ => Err(Error::new(ErrorKind::Bug, format!("the oracle found bugs\n\n{}", errors.join("\n\n")))),
        }
    }
}

impl Backend for Oracle {
    fn name(&self) -> String {
        "oracle".into()
    }

    fn supports(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.module(kernel, &[]).map(drop)
    }

    fn allocate(&self, size: usize) -> Result<Arc<Memory>, Error> {
        let mut bytes = Vec::new();
        let no_room = |_| Error::new(ErrorKind::OutOfMemory, format!("no room for a buffer of {size} bytes"));
        bytes.try_reserve_exact(size).map_err(no_room)?;
        bytes.resize(size, 0);
        Ok(Arc::new(Bytes::new(bytes)))
    }

    fn write(&self, to: &Region, bytes: &[u8]) -> Result<(), Error> {
        with_bytes(to, |memory| memory.copy_from_slice(bytes))
    }

    fn read(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error> {
        with_bytes(from, |memory| bytes.copy_from_slice(memory))
    }

    fn copy(&self, from: &Region, to: &Region) -> Result<(), Error> {
        self.write(to, &with_bytes(from, |memory| memory.to_vec())?)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let module = self.module(launch.kernel, launch.overrides.map_or(&[], |overrides| overrides))?;
        let contents = launch.arguments.iter().map(|argument| match argument.value() {
            Value::Uniform(uniform) => Ok(uniform.to_vec()),
            Value::Buffer(region) => with_bytes(region, |memory| memory.to_vec()),
        });
        let (contents, groups) = (contents.collect::<Result<Vec<_>, _>>()?, launch.groups);
        let (halt, printed, (findings, written)) = on_large_stack(|| {
            let mut workgroup = Workgroup::new(&module, self.options, groups, contents);
            let halt = workgroup.run_all().err();
            Ok((halt, std::mem::take(&mut workgroup.printed), workgroup.finish()))
        })?;
        print_lines(launch.kernel, &printed);
        for (argument, bytes) in launch.arguments.iter().zip(written) {
            if let (Value::Buffer(region), Some(bytes)) = (argument.value(), bytes) {
                self.write(region, &bytes)?;
            }
        }
        self.conclude(launch.kernel, halt, findings.into_reports(&module, launch.kernel))
    }

    fn workgroup_size(&self, kernel: &'static Kernel, overrides: &Overrides) -> Result<[u32; 3], Error> {
        Ok(self.module(kernel, overrides)?.naga.entry_points[0].workgroup_size)
    }

    fn wait(&self) -> Result<(), Error> {
        Ok(())
    }
}
