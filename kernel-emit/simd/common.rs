//! The contract with the runtime, and the operations that are written once for all instruction sets.

#[repr(C)]
pub struct Program {
    pub abi: u32,
    pub binding_count: u32,
    pub bindings: *const Need,
    pub scratch_bytes: usize,
    pub has_phases: u32,
    pub cost: u32,
    pub forms: [Option<Run>; 3],
}

// SAFETY: it points only to other constants.
unsafe impl Sync for Program {}

#[repr(C)]
pub struct Need {
    pub min_bytes: u32,
    pub written: u32,
    pub align: u32,
}

pub type Run = unsafe extern "C" fn(launch: *const Launch, scratch: *mut u8, first: u64, end: u64) -> u32;

#[repr(C)]
pub struct Launch {
    pub bindings: *const Memory,
    pub groups: [u32; 3],
    /// Waits for all workgroups, and says whether to go on. It takes `meeting`.
    pub meet: unsafe extern "C" fn(*const core::ffi::c_void) -> bool,
    pub meeting: *const core::ffi::c_void,
    /// Takes `meeting`, and the workgroup that gives the signal.
    pub signal: unsafe extern "C" fn(*const core::ffi::c_void, u64, Signal),
    pub timer: extern "C" fn() -> u64,
}

#[repr(u32)]
pub enum Signal {
    Yield,
    Park,
    Wake,
}

#[repr(C)]
pub struct Memory {
    pub address: *mut u8,
    pub bytes: usize,
}

/// A walk through a range of workgroups, several along x at a time.
pub struct Walk {
    pub group: [u32; 3],
    pub merged: u32,
    left: u64,
}

impl Walk {
    #[inline(always)]
    pub fn new(groups: [u32; 3], first: u64, end: u64) -> Self {
        let (width, height) = (u64::from(groups[0].max(1)), u64::from(groups[1].max(1)));
        let group = if first == 0 { [0; 3] } else { [first % width, first / width % height, first / width / height] };
        Self { group: [group[0] as u32, group[1] as u32, group[2] as u32], merged: 0, left: end - first }
    }

    #[inline(always)]
    pub fn advance(&mut self, groups: [u32; 3], most: u32) -> bool {
        self.group[0] += self.merged;
        if self.group[0] == groups[0] {
            self.group = [0, self.group[1] + 1, self.group[2]];
            if self.group[1] == groups[1] {
                self.group = [0, 0, self.group[2] + 1];
            }
        }
        self.merged = self.left.min(most.min(groups[0] - self.group[0]).into()) as u32;
        self.left -= u64::from(self.merged);
        self.merged > 0
    }
}

/// Lets a vector lie at any address.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Unaligned<T>(pub T);

/// One lane's index. Loading it from the stack is cheaper than taking it out of a register, which LLVM would prefer.
#[inline(always)]
pub unsafe fn index_of<const LANES: usize>(indices: &[u32; LANES], lane: usize) -> usize {
    (&raw const indices[lane % LANES]).read_volatile() as usize
}

/// Defines functions for an instruction set, from `name(arguments) -> Result = body;`.
macro_rules! operations {
    (#[$features:meta] $($(#[$doc:meta])* $name:ident $(<$($generic:ident: $bound:ty),*>)? ($($argument:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        $(#[$doc])*
        #[$features]
        #[inline]
        #[allow(improper_ctypes_definitions)]
        pub unsafe extern "C" fn $name $(<$(const $generic: $bound),*>)? ($($argument: $type),*) $(-> $result)? {
            $body
        }
    )*};
}

/// The operations that follow from an instruction set's own.
///
/// `ONCE` marks a load from memory that another thread may write. It is then made exactly once, so that a value that
/// has passed a bounds check cannot be loaded again and differ.
macro_rules! derived_operations {
    (#[$features:meta]) => {
        pub use crate::common::*;

        const ALL_LANES: u32 = (1 << LANES) - 1;

        operations! {
            #[$features]
            lanes_u32(a: U32) -> [u32; LANES] = std::mem::transmute(a);
            lanes_f32(a: F32) -> [f32; LANES] = std::mem::transmute(a);
            lanes_bool(a: Mask) -> [bool; LANES] = {
                let (bits, mut lanes) = (ballot(a), [false; LANES]);
                for (lane, truth) in lanes.iter_mut().enumerate() {
                    *truth = bits >> lane & 1 == 1;
                }
                lanes
            };
            vector_u32(a: [u32; LANES]) -> U32 = std::mem::transmute(a);
            vector_f32(a: [f32; LANES]) -> F32 = std::mem::transmute(a);
            vector_bool(a: [bool; LANES]) -> Mask = {
                let mut words = [0; LANES];
                for (word, truth) in words.iter_mut().zip(a) {
                    *word = truth.into();
                }
                less_signed_u32(splat_u32(0), vector_u32(words))
            };
            to_bits(a: F32) -> U32 = std::mem::transmute(a);
            from_bits(a: U32) -> F32 = std::mem::transmute(a);
            splat_f32(a: f32) -> F32 = from_bits(splat_u32(a.to_bits()));
            strided(first: u32, step: u32) -> U32 = add_u32(splat_u32(first), mul_u32(splat_u32(step), LANE_NUMBERS));
            any(a: Mask) -> bool = ballot(a) != 0;
            all(a: Mask) -> bool = ballot(a) == ALL_LANES;
            not_bool(a: Mask) -> Mask = xor_bool(a, splat_bool(true));
            select_bool(mask: Mask, a: Mask, b: Mask) -> Mask = or_bool(and_bool(mask, a), and_bool(not_bool(mask), b));
            select_u32(mask: Mask, a: U32, b: U32) -> U32 = to_bits(select_f32(mask, from_bits(a), from_bits(b)));
            not_u32(a: U32) -> U32 = xor_u32(a, splat_u32(!0));
            negate_f32(a: F32) -> F32 = from_bits(xor_u32(to_bits(a), splat_u32(1 << 31)));
            abs_f32(a: F32) -> F32 = from_bits(and_u32(to_bits(a), splat_u32(!0 >> 1)));
            shuffle_f32(a: F32, lanes: U32) -> F32 = from_bits(shuffle_u32(to_bits(a), lanes));

            load<ONCE: bool>(cell: *const u32) -> U32 = {
                let vector = cell.cast::<Unaligned<U32>>();
                (if ONCE { vector.read_volatile() } else { vector.read() }).0
            };
            store(cell: *mut u32, values: U32) = cell.cast::<U32>().write_unaligned(values);
            /// A masked store to memory that only this thread uses, where every lane's cell exists.
            /// With a plain load, LLVM would make it a masked store again, which AMD's cores do slowly.
            store_blended(cell: *mut u32, values: U32, mask: Mask) = store(cell, select_u32(mask, values, load::<true>(cell)));
            /// A gather that is one load if the lanes' cells lie in the vector that starts at the first lane's.
            gather_near<ONCE: bool>(cells: *const u32, count: u32, indices: U32, mask: Mask) -> U32 = {
                let first = lanes_u32(indices)[0];
                let distances = sub_u32(indices, splat_u32(first));
                let is_near = or_bool(less_u32(distances, splat_u32(LANES as u32)), not_bool(mask));
                if first as u64 + LANES as u64 <= count as u64 && all(is_near) {
                    select_u32(mask, shuffle_u32(load::<ONCE>(cells.add(first as usize)), distances), splat_u32(0))
                } else {
                    gather::<ONCE>(cells, indices, mask)
                }
            };
            /// A scatter to memory that only this thread uses. A loop over just the lanes that store would mispredict its
            /// end, so without an instruction for it the other lanes repeat the last one's store.
            scatter_own(cells: *mut u32, indices: U32, values: U32, mask: Mask) = if LANES >= 16 || !any(mask) {
                scatter(cells, indices, values, mask)
            } else {
                let last = splat_u32(31 - ballot(mask).leading_zeros());
                let fill = |lanes| select_u32(mask, lanes, shuffle_u32(lanes, last));
                scatter(cells, fill(indices), fill(values), splat_bool(true))
            };
            /// A scatter that is one store if the lanes' cells are consecutive. `own` is the number of cells if only this
            /// thread uses them, and else 0.
            scatter_near(cells: *mut u32, own: u32, indices: U32, values: U32, mask: Mask) = {
                let first = lanes_u32(indices)[0];
                match all(or_bool(equal_u32(indices, strided(first, 1)), not_bool(mask))) {
                    true if first as u64 + LANES as u64 <= own as u64 => store_blended(cells.add(first as usize), values, mask),
                    true => store_masked(cells.wrapping_offset(first as i32 as isize), values, mask),
                    false if own != 0 => scatter_own(cells, indices, values, mask),
                    false => scatter(cells, indices, values, mask),
                }
            };
            /// Where each lane's run of cells starts.
            rows(cells: *mut u32, indices: U32) -> [*mut u32; LANES] = {
                let (mut rows, indices) = ([cells; LANES], lanes_u32(indices));
                for (lane, row) in rows.iter_mut().enumerate() {
                    *row = cells.add(index_of(&indices, lane));
                }
                rows
            };
            rows_apart(first: *mut u32, step: isize) -> [*mut u32; LANES] = {
                let mut rows = [first; LANES];
                for (lane, row) in rows.iter_mut().enumerate() {
                    *row = first.offset(lane as isize * step);
                }
                rows
            };
        }

        /// Visits the lanes that a mask has set, from the lowest.
        #[$features]
        #[inline]
        pub unsafe fn for_lanes(mask: Mask, mut visit: impl FnMut(usize)) {
            let mut bits = ballot(mask);
            if bits == ALL_LANES {
                let mut lane = 0;
                while lane < LANES {
                    visit(lane);
                    lane += 1;
                }
                return;
            }
            while bits != 0 {
                visit(bits.trailing_zeros() as usize % LANES);
                bits &= bits - 1;
            }
        }

        /// Like `for_lanes`, with each lane's index. Indices are fetched in batches, since a CPU that does not speculate
        /// past stores would make each wait for the lane before.
        #[$features]
        #[inline]
        pub unsafe fn for_indices(mask: Mask, indices: &[u32; LANES], mut visit: impl FnMut(usize, usize)) {
            const BATCH: usize = if LANES < 8 { LANES } else { 8 };
            if ballot(mask) != ALL_LANES {
                return for_lanes(mask, |lane| visit(lane, index_of(indices, lane)));
            }
            let (mut batch, mut lane) = ([0; BATCH], 0);
            while lane < LANES {
                let mut ahead = 0;
                while lane % BATCH == 0 && ahead < BATCH {
                    batch[ahead] = index_of(indices, lane + ahead);
                    ahead += 1;
                }
                visit(lane, batch[lane % BATCH]);
                lane += 1;
            }
        }
    };
}

/// A scatter for an instruction set that has none.
macro_rules! scatter_by_lanes {
    ($cells:ident, $indices:ident, $values:ident, $mask:ident) => {{
        let (indices, values) = (lanes_u32($indices), lanes_u32($values));
        for_lanes($mask, |lane| $cells.wrapping_add(index_of(&indices, lane)).write_unaligned(values[lane]))
    }};
}
