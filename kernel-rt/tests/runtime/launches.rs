//! The CPU device, with a kernel that is written by hand to its contract.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use kernel_rt::record::{Access, Artifact, Binding, CpuCode, Kernel, Scalar, Site, Source, Stage, Type};
use kernel_rt::{Argument, Buffer, CpuOptions, Device, Error, ErrorKind, Grid, Recorder};
use rayon::prelude::*;

#[repr(C)]
struct Program {
    abi: u32,
    binding_count: u32,
    needs: &'static [[u32; 3]; 2],
    scratch_bytes: usize,
    has_phases: u32,
    cost: u32,
    forms: [Option<unsafe extern "C" fn(&Launch, &mut [u8; 100], u64, u64) -> u32>; 3],
}

#[repr(C)]
struct Launch<'a> {
    bindings: &'a [Memory; 2],
    groups: [u32; 3],
}

#[repr(C)]
struct Memory(*mut u32, usize);

/// Each workgroup adds the uniform to its word, and faults if it has none.
unsafe extern "C" fn add(launch: &Launch, scratch: &mut [u8; 100], first: u64, end: u64) -> u32 {
    let [Memory(step, _), Memory(words, bytes)] = *launch.bindings;
    scratch.fill(1);
    for group in first as usize..end as usize {
        if group >= bytes / 4 {
            return 1;
        }
        // SAFETY: the runtime met the needs, the index is checked, and no other thread has this workgroup.
        unsafe { *words.add(group) += *step };
    }
    0
}

extern "C" fn program() -> *const u8 {
    static PROGRAM: Program = Program {
        abi: kernel_rt::record::ABI,
        binding_count: 2,
        needs: &[[4, 0, 4], [0, 1, 4]],
        scratch_bytes: 100,
        has_phases: 0,
        cost: 500,
        forms: [Some(add), None, None],
    };
    (&raw const PROGRAM).cast()
}

const WORD: Type = Type::Scalar(Scalar::U32);
const STEP: Binding = Binding { name: "step", group: 0, binding: 0, access: Access::Uniform, ty: &WORD };
const WORDS: Binding = Binding {
    name: "words",
    binding: 1,
    access: Access::Write,
    ty: &Type::Array { element: &WORD, len: None, stride: 4 },
    ..STEP
};

static ADD: Kernel = Kernel {
    name: "add",
    digest: "",
    stage: Stage::Compute,
    workgroup_size: [1; 3],
    workgroup_bytes: 0,
    bindings: &[STEP, WORDS],
    capabilities: &[],
    // SAFETY: `program` keeps the contract of generated code.
    artifacts: &[Artifact::Cpu(unsafe { CpuCode::new(program) })],
    sites: &[Site { file: "add.rs", line: 3, column: 5, message: "index out of bounds" }],
    source: Source { folder: "", path: "", entry: "", values: &[], defines: &[], strict: false },
};

fn launch(device: &Device, words: &mut Buffer<u32>, grid: Grid) -> Result<(), Error> {
    device.launch(&ADD, grid, &[Argument::uniform(&3u32), Argument::write(words)])
}

fn with_threads(threads: usize) -> Device {
    Device::cpu_with(CpuOptions { threads: Some(threads), ..CpuOptions::default() }).unwrap()
}

fn add_often(device: &Device, len: usize, times: u32) {
    let mut words = device.zeroed(len).unwrap();
    (0..times).for_each(|_| launch(device, &mut words, Grid::threads(len)).unwrap());
    assert_eq!(words.to_vec().unwrap(), vec![3 * times; len]);
}

#[test]
fn each_workgroup_runs_once() {
    for threads in [1, 2, 7] {
        let device = with_threads(threads);
        [0, 1, 59, 61, 1009].into_iter().for_each(|len| add_often(&device, len, 3));
    }
}

#[test]
fn launches_from_many_threads_and_inside_rayon_finish() {
    let device = with_threads(3);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..8).into_par_iter().for_each(|_| add_often(&device, 500, 20)));
        }
    });
}

#[test]
fn a_sequence_and_another_thread_take_turns() {
    let device = with_threads(2);
    let (mut words, mut recording) = (device.zeroed::<u32>(500).unwrap(), device.record());
    recording.record(&ADD, Grid::groups(500), &[Argument::uniform(&1u32), Argument::write(&mut words)]).unwrap();
    let mut sequence = recording.finish().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..200).for_each(|_| sequence.run().unwrap()));
        for seen in (0..200).map(|_| words.to_vec().unwrap()) {
            assert!(seen.iter().all(|word| *word == seen[0]));
        }
    });
    assert_eq!(words.to_vec().unwrap()[499], 200);
}

#[test]
fn a_fault_names_its_site() {
    let device = with_threads(2);
    let error = launch(&device, &mut device.zeroed(900).unwrap(), Grid::groups([100, 5, 2])).unwrap_err();
    assert_eq!(error.to_string(), "kernel `add` faulted at add.rs:3:5: index out of bounds");
}

#[test]
fn arguments_and_grids_that_do_not_fit_are_refused() {
    let device = Device::cpu();
    let (mut words, mut bytes) = (device.zeroed::<u32>(1).unwrap(), device.zeroed::<u8>(9).unwrap());
    let refusal = |kernel, second: Argument| {
        device.launch(kernel, Grid::groups(1), &[Argument::uniform(&1u32), second]).unwrap_err().message().to_owned()
    };
    assert_eq!(refusal(&ADD, Argument::read(&words)), "`words` is written, so it must be passed as `&mut`");
    assert_eq!(refusal(&ADD, Argument::uniform(&1u32)), "`words` must be a buffer");
    assert_eq!(
        refusal(&ADD, Argument::write(&mut bytes.range_mut(1..).unwrap())),
        "`words` is not aligned for its type"
    );
    assert!(refusal(&ADD, Argument::write(&mut Device::cpu().zeroed::<u32>(1).unwrap())).contains("another device"));

    static WIDE: Kernel = Kernel { bindings: &[STEP, Binding { ty: &Type::Vector(Scalar::U32, 4), ..WORDS }], ..ADD };
    assert_eq!(
        refusal(&WIDE, Argument::write(&mut words)),
        "`words` is too short: it has 4 bytes, and its type takes 16"
    );
    static LYING: Kernel = Kernel { bindings: &[STEP, Binding { access: Access::Read, ..WORDS }], ..ADD };
    assert_eq!(refusal(&LYING, Argument::read(&words)), "the arguments do not fit its machine code");

    let kinds = [Grid::threads(-1), Grid::groups(1u64 << 32), Grid::groups([u32::MAX; 3])];
    let kinds = kinds.map(|grid| launch(&device, &mut words, grid).unwrap_err().kind());
    assert_eq!(kinds, [ErrorKind::Invalid, ErrorKind::Limit, ErrorKind::Limit]);
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises hold for it too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn a_small_launch_allocates_nothing() {
    let device = Device::cpu();
    let mut words = device.zeroed(8).unwrap();
    launch(&device, &mut words, Grid::groups(8)).unwrap();
    let before = ALLOCATIONS.get();
    launch(&device, &mut words, Grid::groups(8)).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}
