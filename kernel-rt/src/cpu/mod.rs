//! The CPU device. Its work is done by the time that a call returns.
//!
//! Anyone can write a record, so what makes a launch sound is checked against the machine code's own list of needs.

mod abi;
mod meeting;
mod memory;
mod options;
mod pool;
mod resident;
mod schedule;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

pub use abi::CpuCode;
use abi::{Program, Run};
use meeting::Meeting;
pub(crate) use memory::HostMemory;
use memory::{Claim, Use};
pub use options::{CpuForm, CpuOptions};
use pool::Pool;

use crate::backend::{Backend, Launch, Memory, Region, Value};
use crate::print::print_log;
use crate::record::{ABI, Artifact, Target};
use crate::resident::unreported::Unreported;
use crate::{Error, ErrorKind, Kernel};

/// The room for what one launch prints: a word for each line, and one for each number.
const LOG_WORDS: usize = 1 << 20;

/// The pool of all devices that ask for no particular number of threads.
static DEFAULT_POOL: LazyLock<Arc<Pool>> =
    LazyLock::new(|| Arc::new(Pool::new(std::thread::available_parallelism().map_or(1, usize::from))));

#[derive(Clone)]
pub(crate) struct Cpu {
    settings: Result<Settings, Error>,
    unreported: Arc<Unreported>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    /// The forms to choose from, best last.
    forms: Vec<CpuForm>,
    pool: Arc<Pool>,
}

impl Cpu {
    pub(crate) fn new(options: CpuOptions) -> Self {
        let supported = || CpuForm::ALL.into_iter().filter(|form| form.is_supported()).collect();
        let settings = options.resolve().map(|options| Settings {
            forms: options.form.map_or_else(supported, |form| vec![form]),
            pool: options.threads.map_or_else(|| Arc::clone(&DEFAULT_POOL), |threads| Arc::new(Pool::new(threads))),
        });
        Self { settings, unreported: Arc::default() }
    }

    pub(crate) fn settings(&self) -> Result<&Settings, Error> {
        self.settings.as_ref().map_err(Error::clone)
    }

    fn code_of(&self, kernel: &Kernel) -> Result<(&'static Program, Run), Error> {
        let unsupported = |why: String| Error::new(ErrorKind::Unsupported, why);
        let Artifact::Cpu(code) = kernel.artifact(Target::Cpu)? else {
            return Err(unsupported("its `cpu` artifact is not machine code".into()));
        };
        let program = code.program().map_err(|abi| {
            unsupported(format!("its code is for runtime ABI {abi}, not {ABI}: generate it again with this version"))
        })?;
        let forms = &self.settings()?.forms;
        let run = forms.iter().rev().find_map(|form| program.forms[*form as usize]);
        Ok((program, run.ok_or_else(|| unsupported(format!("it was built without the {} form", forms[0])))?))
    }

    /// Runs a launch on the pool, unless its workgroups meet. Actors bring their own meeting.
    fn run(&self, launch: &Launch<'_>, meeting: Option<&Meeting>) -> Result<(), Error> {
        let (program, run) = self.code_of(launch.kernel)?;
        // The code of a kernel that prints takes a log after its arguments.
        let mut log = vec![0; if program.needs().len() > launch.arguments.len() { LOG_WORDS } else { 0 }];
        check_needs(program, launch, size_of_val(&log[..]))?;
        let (pool, scratch_bytes) = (&self.settings()?.pool, program.scratch_bytes);
        let (groups, cost) = (launch.groups.iter().map(|&count| u64::from(count)).product(), program.cost);
        let of_grid = || Meeting::of_grid(groups, schedule::threads_for(pool, groups, cost) as usize);
        let of_grid = (program.has_phases != 0).then(of_grid).transpose()?;
        let meeting = of_grid.as_ref().or(meeting);
        let status = with_bindings(launch, program.needs(), &mut log, |bindings| {
            let shared = SharedLaunch(abi::Launch {
                bindings: bindings.as_ptr(),
                groups: launch.groups,
                meet: meeting::meet,
                meeting: meeting.map_or(std::ptr::null(), |meeting| std::ptr::from_ref(meeting).cast()),
                signal: meeting::signal,
                timer: meeting::timer,
            });
            // SAFETY: this CPU has the form's instructions. The bindings meet the program's needs and are claimed, the
            // range lies in the grid, and the scratch is this thread's own and as large as `Program` says.
            let run = |scratch, first, end| unsafe { run(shared.as_ptr(), scratch, first, end) };
            match meeting {
                Some(meeting) => meeting.hold(|first, end| {
                    let mut lines =
                        vec![Line::ZERO; scratch_bytes.div_ceil(size_of::<Line>()) * (end - first) as usize];
                    run(lines.as_mut_ptr().cast(), first, end)
                }),
                None => Ok(schedule::spread(pool, groups, cost, |first, end| {
                    with_scratch(scratch_bytes, |scratch| run(scratch, first, end))
                })),
            }
        })??;
        print_log(launch.kernel, &log);
        Error::check_fault(launch.kernel, status)
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        match &self.settings {
            Ok(Settings { forms, pool }) => {
                let (form, threads) = (forms[forms.len() - 1], pool.threads());
                format!("CPU ({form}, {threads} thread{})", if threads == 1 { "" } else { "s" })
            }
            Err(_) => "CPU".into(),
        }
    }

    fn supports(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.code_of(kernel).map(drop)
    }

    fn allocate(&self, size: usize) -> Result<Arc<Memory>, Error> {
        Ok(Arc::new(HostMemory::zeroed(size)?))
    }

    fn write(&self, to: &Region, bytes: &[u8]) -> Result<(), Error> {
        let memory = to.memory::<HostMemory>()?;
        let uses = [Some((memory, true))];
        let _claim = Claim::new(&uses);
        // SAFETY: the region lies in the allocation, which is claimed for writing.
        unsafe { std::slice::from_raw_parts_mut(memory.address_of(to), to.size()) }.copy_from_slice(bytes);
        Ok(())
    }

    fn read(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error> {
        let memory = from.memory::<HostMemory>()?;
        let uses = [Some((memory, false))];
        let _claim = Claim::new(&uses);
        // SAFETY: the region lies in the allocation, which is claimed for reading.
        bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(memory.address_of(from), from.size()) });
        self.wait()
    }

    fn copy(&self, from: &Region, to: &Region) -> Result<(), Error> {
        let (source, target) = (from.memory::<HostMemory>()?, to.memory::<HostMemory>()?);
        let uses = [Some((source, false)), Some((target, true))];
        let _claim = Claim::new(&uses);
        // SAFETY: `Device` checked that the regions have one size and lie in two allocations, which are claimed.
        unsafe { target.address_of(to).copy_from_nonoverlapping(source.address_of(from), to.size()) };
        Ok(())
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        self.run(launch, None)
    }

    fn wait(&self) -> Result<(), Error> {
        self.unreported.take()
    }
}

struct SharedLaunch(abi::Launch);

// SAFETY: threads only read the launch itself. Generated code never forms a reference to a written buffer, and stays
// within its bindings whatever it reads there.
unsafe impl Sync for SharedLaunch {}

impl SharedLaunch {
    fn as_ptr(&self) -> *const abi::Launch {
        &self.0
    }
}

fn check_needs(program: &Program, launch: &Launch<'_>, log_bytes: usize) -> Result<(), Error> {
    let arguments = launch.arguments.iter().map(|argument| (argument.size(), argument.writable));
    let (needs, given) = (program.needs(), arguments.chain((log_bytes != 0).then_some((log_bytes, true))));
    let fits = needs.len() == given.clone().count()
        && (needs.iter().zip(given))
            .all(|(need, (size, writable))| size >= need.min_bytes as usize && (need.written == 0 || writable));
    if fits { Ok(()) } else { Err(Error::invalid("the arguments do not fit its machine code")) }
}

/// Encodes the uniforms, claims the buffers, and lends `body` the address of each. Usual launches allocate nothing.
fn with_bindings<R>(
    launch: &Launch<'_>,
    needs: &[abi::Need],
    log: &mut [u32],
    body: impl FnOnce(&[abi::Memory]) -> R,
) -> Result<R, Error> {
    let arguments = launch.arguments;
    let lines = |size: usize| size.div_ceil(size_of::<Line>());
    let uniforms = arguments.iter().filter(|argument| matches!(argument.value, Value::Uniform(_)));
    let mut uniform_lines = Few::<Line, 4>::new(Line::ZERO, uniforms.map(|uniform| lines(uniform.size())).sum());
    // All but the last are overwritten below.
    let log = abi::Memory { address: log.as_mut_ptr().cast(), bytes: size_of_val(log) };
    let mut bindings = Few::<_, 12>::new(log, arguments.len() + 1);
    let mut uses = Few::<Use, 12>::new(None, arguments.len());
    let (mut room, bindings, uses) = (uniform_lines.as_mut(), bindings.as_mut(), uses.as_mut());
    for (index, argument) in arguments.iter().enumerate() {
        let address = match argument.value {
            Value::Uniform(uniform) => {
                let own;
                (own, room) = room.split_at_mut(lines(uniform.size()));
                let bytes = Line::bytes(own);
                uniform.write(bytes);
                bytes.as_mut_ptr()
            }
            Value::Buffer(region) => {
                let memory = region.memory::<HostMemory>()?;
                uses[index] = Some((memory, argument.writable));
                memory.address_of(region)
            }
        };
        if !address.addr().is_multiple_of(needs[index].align as usize) {
            return Err(Error::invalid(format!(
                "`{}` is not aligned for its type",
                launch.kernel.bindings[index].name
            )));
        }
        bindings[index] = abi::Memory { address, bytes: argument.size() };
    }
    let _claim = Claim::new(uses);
    Ok(body(bindings))
}

/// Lends `body` at least `size` bytes that belong to this thread.
fn with_scratch<R>(size: usize, body: impl FnOnce(*mut u8) -> R) -> R {
    thread_local!(static SCRATCH: Cell<Vec<Line>> = const { Cell::new(Vec::new()) });
    let mut lines = SCRATCH.try_with(Cell::take).unwrap_or_default();
    if size_of_val(&lines[..]) < size {
        lines.resize(size.div_ceil(size_of::<Line>()), Line::ZERO);
    }
    let result = body(lines.as_mut_ptr().cast());
    // A thread that is ending has nowhere to keep them.
    let _ = SCRATCH.try_with(|scratch| scratch.set(lines));
    result
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl Line {
    const ZERO: Self = Self([0; 64]);

    fn bytes(lines: &mut [Self]) -> &mut [u8] {
        // SAFETY: a line is nothing but its bytes.
        unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), size_of_val(lines)) }
    }
}

/// An array that is on the stack if it has at most `N` elements.
enum Few<T, const N: usize> {
    Stack([T; N], usize),
    Heap(Vec<T>),
}

impl<T: Copy, const N: usize> Few<T, N> {
    fn new(value: T, len: usize) -> Self {
        if len <= N { Self::Stack([value; N], len) } else { Self::Heap(vec![value; len]) }
    }

    fn as_mut(&mut self) -> &mut [T] {
        match self {
            Self::Stack(values, len) => &mut values[..*len],
            Self::Heap(values) => values,
        }
    }
}
