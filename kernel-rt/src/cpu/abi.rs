//! The contract with the machine code that the `cpu` target generates.

use std::fmt;

/// What a kernel's symbol returns.
#[repr(C)]
pub(super) struct Program {
    pub abi: u32,
    pub binding_count: u32,
    pub bindings: *const Need,
    /// Each thread passes this many initialised bytes, aligned to 64: with phases, for each of its workgroups.
    pub scratch_bytes: usize,
    /// Whether it runs all of a thread's workgroups up to a `grid_sync`, and then calls `meet`.
    pub has_phases: u32,
    /// The estimated cycles of one workgroup, or [`UNKNOWN_COST`]. Each phase counts once.
    pub cost: u32,
    /// The code for each [`CpuForm`](super::CpuForm).
    pub forms: [Option<Run>; 3],
}

/// The cost of a kernel whose loops depend on its data.
pub(super) const UNKNOWN_COST: u32 = u32::MAX;

/// What the code assumes of one binding.
#[repr(C)]
pub(super) struct Need {
    pub min_bytes: u32,
    pub written: u32,
    /// What the address must be a multiple of.
    pub align: u32,
}

/// Runs the workgroups `first..end`, and returns 0, or a fault's site + 1.
pub(super) type Run = unsafe extern "C" fn(launch: *const Launch, scratch: *mut u8, first: u64, end: u64) -> u32;

#[repr(C)]
pub(super) struct Launch {
    pub bindings: *const Memory,
    pub groups: [u32; 3],
    /// Called with `meeting` at a `grid_sync`. If it returns false, the code returns 0.
    pub meet: unsafe extern "C" fn(*const std::ffi::c_void) -> bool,
    pub meeting: *const std::ffi::c_void,
    /// Called by an actor with `meeting` and its workgroup.
    pub signal: unsafe extern "C" fn(*const std::ffi::c_void, u64, Signal),
    /// Nanoseconds from any start.
    pub timer: extern "C" fn() -> u64,
}

#[repr(u32)]
#[expect(dead_code, reason = "only generated code makes one")]
pub(super) enum Signal {
    /// The actor waits for another.
    Yield,
    /// It may sleep until it is woken.
    Park,
    /// It has sent along one of its routes.
    Wake,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Memory {
    pub address: *mut u8,
    pub bytes: usize,
}

/// A kernel's machine code.
#[derive(Clone, Copy)]
pub struct CpuCode(unsafe extern "C" fn() -> *const u8);

impl CpuCode {
    /// Wraps a kernel's symbol.
    ///
    /// # Safety
    /// The `cpu` target must have generated `symbol`, and its code must stay loaded for good.
    pub const unsafe fn new(symbol: unsafe extern "C" fn() -> *const u8) -> Self {
        Self(symbol)
    }

    /// The program, or the version of the contract that it follows if that is not ours.
    pub(super) fn program(self) -> Result<&'static Program, u32> {
        // SAFETY: by the promise of `new`, the symbol returns static data, which in every version starts with its
        // version. It is a `Program` if that is ours.
        unsafe {
            let program = (self.0)();
            let abi = program.cast::<u32>().read();
            if abi == crate::record::ABI { Ok(&*program.cast()) } else { Err(abi) }
        }
    }
}

impl fmt::Debug for CpuCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CpuCode")
    }
}

impl Program {
    pub(super) fn needs(&self) -> &[Need] {
        match self.binding_count {
            0 => &[],
            // SAFETY: a generated program points to this many needs, in static data.
            count => unsafe { std::slice::from_raw_parts(self.bindings, count as usize) },
        }
    }
}

/// The [`CpuCode`] of a symbol, whose end the file at `note` holds. Only for generated bindings, which could not hold
/// this `unsafe` themselves under `#![forbid(unsafe_code)]`.
#[doc(hidden)]
#[macro_export]
macro_rules! link_cpu {
    (library $name:literal) => {
        #[link(name = $name, kind = "static")]
        unsafe extern "C" {}
    };
    ($symbol:literal, $note:literal) => {{
        unsafe extern "C" {
            #[link_name = concat!($symbol, include_str!($note))]
            fn program() -> *const u8;
        }
        // SAFETY: the build script generated the symbol, whose name holds its digest, and links it statically.
        unsafe { $crate::record::CpuCode::new(program) }
    }};
}
