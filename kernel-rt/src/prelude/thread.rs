//! An invocation's view of its launch.

use std::convert::Infallible;

use super::UVec3;

/// One invocation of a kernel. Only a launch makes one, so on the host there are none.
#[derive(Clone, Copy, Debug)]
pub struct Thread(Infallible);

/// Who sees the order that a [`Thread::fence`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The workgroup.
    Workgroup,
    /// All workgroups.
    Device,
    /// Also the host and other devices.
    System,
}

/// What the lanes of a subgroup can exchange.
pub trait Lane: Copy {}

impl Lane for f32 {}
impl Lane for i32 {}
impl Lane for u32 {}
impl Lane for isize {}
impl Lane for usize {}

macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident $(<$param:ident: $bound:ident>)? ($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {
        #[expect(unused_variables, reason = "there is no `Thread` to call these on")]
        impl Thread {
            $($(#[$doc])* pub fn $name $(<$param: $bound>)? (self $(, $argument: $ty)*) $(-> $result)? {
                match self.0 {}
            })*
        }
    };
}

methods! {
    /// Its position in the grid.
    fn global_id() -> UVec3;
    /// Its position in its workgroup.
    fn local_id() -> UVec3;
    /// Its workgroup's position in the grid.
    fn group_id() -> UVec3;
    /// [`Self::global_id`] as one number, with `x` counting fastest.
    fn global_index() -> usize;
    /// [`Self::local_id`] as one number.
    fn local_index() -> usize;
    /// [`Self::group_id`] as one number.
    fn group_index() -> usize;
    /// The invocations of a workgroup.
    fn group_size() -> UVec3;
    /// The workgroups of the grid.
    fn group_count() -> UVec3;
    /// The invocations of the grid, which has whole workgroups.
    fn grid_size() -> UVec3;

    /// Waits for the whole workgroup, and makes its writes to workgroup memory and to buffers visible within it.
    /// Every invocation of the workgroup must get here, or none.
    fn barrier();
    /// [`Self::barrier`] for workgroup memory only, which is cheaper on some GPUs.
    fn workgroup_barrier();
    /// [`Self::barrier`] for buffers only.
    fn storage_barrier();
    /// [`Self::barrier`] for the whole grid. Only the CPU and CUDA have it.
    fn grid_sync();
    /// Keeps this invocation's accesses before it and after it in that order. It waits for no one. Only the CPU and
    /// CUDA have it.
    fn fence(scope: Scope);
    /// [`Self::barrier`] for one subgroup.
    fn subgroup_barrier();
    /// Reads a number from workgroup memory between two barriers. All get the same, so it can decide on a barrier.
    fn workgroup_uniform_load<T: Copy>(place: &T) -> T;

    /// The lanes of a subgroup: 32 on the CPU and on CUDA.
    fn subgroup_size() -> u32;
    /// The subgroups of a workgroup.
    fn subgroup_count() -> u32;
    /// Its subgroup's position in the workgroup.
    fn subgroup_id() -> u32;
    /// Its position in its subgroup.
    fn lane_id() -> u32;

    /// Whether this is the lowest active lane.
    fn subgroup_elect() -> bool;
    /// Whether it holds in every active lane.
    fn subgroup_all(predicate: bool) -> bool;
    /// Whether it holds in any active lane.
    fn subgroup_any(predicate: bool) -> bool;
    /// The active lanes in which it holds.
    fn subgroup_ballot(predicate: bool) -> Ballot;
    /// The sum over the active lanes.
    fn subgroup_sum<T: Lane>(value: T) -> T;
    /// The product over the active lanes.
    fn subgroup_product<T: Lane>(value: T) -> T;
    /// The least among the active lanes.
    fn subgroup_min<T: Lane>(value: T) -> T;
    /// The greatest among the active lanes.
    fn subgroup_max<T: Lane>(value: T) -> T;
    /// `&` of an integer over the active lanes.
    fn subgroup_and<T: Lane>(value: T) -> T;
    /// `|` of an integer over the active lanes.
    fn subgroup_or<T: Lane>(value: T) -> T;
    /// `^` of an integer over the active lanes.
    fn subgroup_xor<T: Lane>(value: T) -> T;
    /// The sum over the active lanes up to this one.
    fn subgroup_inclusive_sum<T: Lane>(value: T) -> T;
    /// The sum over the active lanes before this one.
    fn subgroup_exclusive_sum<T: Lane>(value: T) -> T;
    /// The product over the active lanes up to this one.
    fn subgroup_inclusive_product<T: Lane>(value: T) -> T;
    /// The product over the active lanes before this one.
    fn subgroup_exclusive_product<T: Lane>(value: T) -> T;
    /// The least among the active lanes up to this one.
    fn subgroup_inclusive_min<T: Lane>(value: T) -> T;
    /// The greatest among the active lanes up to this one.
    fn subgroup_inclusive_max<T: Lane>(value: T) -> T;
    /// The value of the lowest active lane.
    fn subgroup_broadcast_first<T: Lane>(value: T) -> T;
    /// The value of one active lane, the same for all.
    fn subgroup_broadcast<T: Lane>(value: T, lane: u32) -> T;
    /// The value of any active lane.
    fn subgroup_shuffle<T: Lane>(value: T, lane: u32) -> T;
    /// The value of the lane `delta` before this one. It is unspecified if there is none.
    fn subgroup_shuffle_up<T: Lane>(value: T, delta: u32) -> T;
    /// The value of the lane `delta` after this one. It is unspecified if there is none.
    fn subgroup_shuffle_down<T: Lane>(value: T, delta: u32) -> T;
    /// The value of the lane `lane_id() ^ mask`.
    fn subgroup_shuffle_xor<T: Lane>(value: T, mask: u32) -> T;
}

/// A set of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ballot(u128);

impl Ballot {
    /// Whether it has any.
    pub fn any(self) -> bool {
        self.0 != 0
    }

    /// How many it has.
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Whether it has this one.
    pub fn bit(self, lane: u32) -> bool {
        self.0.unbounded_shr(lane) & 1 != 0
    }

    /// How many it has before this one.
    pub fn count_lower(self, lane: u32) -> u32 {
        (self.0 & !u128::MAX.unbounded_shl(lane)).count_ones()
    }

    /// The lowest that it has.
    pub fn lowest_set(self) -> Option<u32> {
        self.any().then(|| self.0.trailing_zeros())
    }
}
