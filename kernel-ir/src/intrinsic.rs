//! Operations that naga's IR lacks, kept in a module as functions with reserved names.
//!
//! Most have a portable body, which naga's writers print. The native targets replace the call. A name is the identity,
//! since compaction renumbers handles.

/// Starts the name of every intrinsic. Users' names may not start with it.
pub const INTRINSIC_PREFIX: &str = "kernel_intrinsic_";

/// The flags of a barrier at which the whole grid waits. naga has no such scope, and ignores the further bit.
pub const GRID_BARRIER: naga::Barrier =
    naga::Barrier::from_bits_retain(1 << 31).union(naga::Barrier::STORAGE).union(naga::Barrier::WORK_GROUP);

/// Starts the name of the workgroup memory through which a handler gets its messages.
///
/// Where every workgroup gets every message, what is loaded from it is the same in the whole grid.
pub(crate) const BOARD: &str = "kernel_intrinsic_board";

/// Who sees an invocation's accesses on the two sides of a fence in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Its workgroup.
    Workgroup,
    /// All that runs on its device.
    Device,
    /// Also the host and other devices.
    System,
}

/// What an actor tells a device whose actors are threads. The whole workgroup gives it at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// It waits for another.
    Yield,
    /// It may sleep until it is woken.
    Park,
    /// It has sent to one of the actors that its routes lead to.
    Wake,
}

/// What a function with a reserved name does.
///
/// The narrow operations exist once per buffer: their buffer is the one global variable with a binding that the body
/// names first. They count in elements of `bytes` bytes (1 or 2), and hold an element's bits in the low end of a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `fn(ok: bool, site: u32)`: raises the fault with that site number, a literal, unless `ok`.
    Check,
    /// `fn(index: u32) -> u32`: loads an element, or gives 0 past the end.
    LoadNarrow {
        /// The element's size.
        bytes: u8,
    },
    /// `fn(index: u32, bits: u32)`: stores an element, or nothing past the end.
    StoreNarrow {
        /// The element's size.
        bytes: u8,
    },
    /// `fn() -> u32`: the number of elements.
    NarrowLength {
        /// The element's size.
        bytes: u8,
    },
    /// `fn()`: orders the invocation's accesses. Like the next two, it exists only on the CPU and on CUDA.
    Fence(Reach),
    /// `fn()`: see [`Signal`].
    Signal(Signal),
    /// `fn() -> u64`: the device's time in nanoseconds, from any start.
    Timer,
}

impl Intrinsic {
    const STEMS: [(Self, &str); 14] = [
        (Self::Fence(Reach::Workgroup), "fence_workgroup"),
        (Self::Fence(Reach::Device), "fence_device"),
        (Self::Fence(Reach::System), "fence_system"),
        (Self::Signal(Signal::Yield), "yield"),
        (Self::Signal(Signal::Park), "park"),
        (Self::Signal(Signal::Wake), "wake"),
        (Self::Timer, "timer"),
        (Self::Check, "check"),
        (Self::LoadNarrow { bytes: 1 }, "load_byte"),
        (Self::LoadNarrow { bytes: 2 }, "load_half"),
        (Self::StoreNarrow { bytes: 1 }, "store_byte"),
        (Self::StoreNarrow { bytes: 2 }, "store_half"),
        (Self::NarrowLength { bytes: 1 }, "count_bytes"),
        (Self::NarrowLength { bytes: 2 }, "count_halves"),
    ];

    /// The name of the function. `suffix` tells apart those of different buffers.
    pub fn function_name(self, suffix: &str) -> String {
        let stem = Self::STEMS.iter().find(|(intrinsic, _)| *intrinsic == self).map_or("", |(_, stem)| stem);
        format!("{INTRINSIC_PREFIX}{stem}{suffix}")
    }

    /// The intrinsic that a function stands for, if any.
    pub fn of(function: &naga::Function) -> Option<Self> {
        let name = function.name.as_deref()?.strip_prefix(INTRINSIC_PREFIX)?;
        Self::STEMS.iter().find(|(_, stem)| name.starts_with(stem)).map(|(intrinsic, _)| *intrinsic)
    }
}
