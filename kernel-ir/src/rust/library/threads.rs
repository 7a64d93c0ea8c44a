// `Thread`, subgroups and atomics.

struct Thread;

enum Scope {
    Workgroup,
    Device,
    System,
}

impl Thread {
    pub fn global_id(self) -> UVec3;
    pub fn local_id(self) -> UVec3;
    pub fn group_id(self) -> UVec3;
    pub fn group_size(self) -> UVec3;
    pub fn group_count(self) -> UVec3;
    pub fn local_index(self) -> usize;

    pub fn barrier(self);
    pub fn grid_sync(self);
    pub fn workgroup_barrier(self);
    pub fn storage_barrier(self);
    pub fn subgroup_barrier(self);
    fn fence_workgroup(self);
    fn fence_device(self);
    fn fence_system(self);
    pub fn workgroup_uniform_load<T: Prim>(self, place: &T) -> T;

    pub fn subgroup_size(self) -> u32;
    pub fn subgroup_count(self) -> u32;
    pub fn subgroup_id(self) -> u32;
    pub fn lane_id(self) -> u32;

    pub fn subgroup_all(self, predicate: bool) -> bool;
    pub fn subgroup_any(self, predicate: bool) -> bool;
    fn ballot_words(self, predicate: bool) -> UVec4;
    pub fn subgroup_sum<T: Lane>(self, value: T) -> T;
    pub fn subgroup_product<T: Lane>(self, value: T) -> T;
    pub fn subgroup_min<T: Lane>(self, value: T) -> T;
    pub fn subgroup_max<T: Lane>(self, value: T) -> T;
    pub fn subgroup_inclusive_sum<T: Lane>(self, value: T) -> T;
    pub fn subgroup_exclusive_sum<T: Lane>(self, value: T) -> T;
    pub fn subgroup_inclusive_product<T: Lane>(self, value: T) -> T;
    pub fn subgroup_exclusive_product<T: Lane>(self, value: T) -> T;
    pub fn subgroup_broadcast_first<T: Lane>(self, value: T) -> T;
    pub fn subgroup_and<T: Lane + Int>(self, value: T) -> T;
    pub fn subgroup_or<T: Lane + Int>(self, value: T) -> T;
    pub fn subgroup_xor<T: Lane + Int>(self, value: T) -> T;
    pub fn subgroup_shuffle<T: Lane>(self, value: T, lane: u32) -> T;
    pub fn subgroup_shuffle_up<T: Lane>(self, value: T, delta: u32) -> T;
    pub fn subgroup_shuffle_down<T: Lane>(self, value: T, delta: u32) -> T;
    pub fn subgroup_shuffle_xor<T: Lane>(self, value: T, mask: u32) -> T;

    pub fn fence(self, scope: Scope) {
        match scope {
            Scope::Workgroup => self.fence_workgroup(),
            Scope::Device => self.fence_device(),
            Scope::System => self.fence_system(),
        }
    }

    pub fn grid_size(self) -> UVec3 {
        self.group_count() * self.group_size()
    }

    pub fn global_index(self) -> usize {
        linear(self.global_id(), self.grid_size())
    }

    pub fn group_index(self) -> usize {
        linear(self.group_id(), self.group_count())
    }

    pub fn subgroup_broadcast<T: Lane>(self, value: T, lane: u32) -> T {
        self.subgroup_shuffle(value, lane)
    }

    pub fn subgroup_elect(self) -> bool {
        self.subgroup_broadcast_first(self.lane_id()) == self.lane_id()
    }

    pub fn subgroup_ballot(self, predicate: bool) -> Ballot {
        Ballot { words: self.ballot_words(predicate) }
    }

    pub fn subgroup_inclusive_min<T: Lane>(self, value: T) -> T {
        self.scan_extreme(value, false)
    }

    pub fn subgroup_inclusive_max<T: Lane>(self, value: T) -> T {
        self.scan_extreme(value, true)
    }

    /// Lane by lane, since any of them may be inactive.
    fn scan_extreme<T>(self, value: T, greatest: bool) -> T {
        let (active, mut best) = (self.subgroup_ballot(true), value);
        for lane in 0..self.subgroup_size() {
            let other = self.subgroup_shuffle(value, if active.bit(lane) { lane } else { self.lane_id() });
            let better = if greatest { best.max(other) } else { best.min(other) };
            best = if lane < self.lane_id() { better } else { best };
        }
        best
    }
}

fn linear(id: UVec3, size: UVec3) -> usize {
    (id.x + size.x * (id.y + size.y * id.z)) as usize
}

struct Ballot {
    words: UVec4,
}

impl Ballot {
    pub fn any(self) -> bool {
        self.words != UVec4::ZERO
    }

    pub fn count(self) -> u32 {
        self.count_lower(128)
    }

    pub fn bit(self, lane: u32) -> bool {
        let (word, position) = (self.words, positions::<4>());
        each!(if lane / 32 == position as u32 { word } else { 0 }).total() >> lane & 1 != 0
    }

    pub fn count_lower(self, lane: u32) -> u32 {
        let (word, position) = (self.words, positions::<4>());
        let below = each!(lane.saturating_sub(32 * position as u32));
        each!((if below >= 32 { word } else { word & ((1 << below) - 1) }).count_ones()).total()
    }

    pub fn lowest_set(self) -> Option<u32> {
        let (word, position) = (self.words, positions::<4>());
        let lowest = each!(if word == 0 { 128 } else { 32 * position as u32 + word.trailing_zeros() }).min_element();
        (lowest < 128).then_some(lowest)
    }
}

type AtomicU32 = Atomic<u32>;
type AtomicI32 = Atomic<i32>;
type AtomicU64 = Atomic<u64>;
type AtomicI64 = Atomic<i64>;
type AtomicF32 = Atomic<f32>;

enum AtomicOrdering {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

fn require_relaxed(order: AtomicOrdering) {
    if order != Relaxed {
        refuse("atomics in kernels are `Relaxed`: use that, and order other memory with `t.barrier()` or `t.fence(scope)`");
    }
}

fn atomic_load<T>(atomic: &Atomic<T>) -> T;
fn atomic_store<T>(atomic: &Atomic<T>, value: T);
/// The old value, and whether it was replaced. It may fail for no reason.
fn atomic_compare_exchange<T>(atomic: &Atomic<T>, current: T, new: T) -> (T, bool);
/// Whether a float is held as an atomic `u32`.
fn atomic_holds_bits<T>(atomic: &Atomic<T>) -> bool;
fn atomic_add<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_sub<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_and<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_or<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_xor<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_min<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_max<T>(atomic: &Atomic<T>, value: T) -> T;
fn atomic_swap<T>(atomic: &Atomic<T>, value: T) -> T;

impl<T> Atomic<T> {
    pub fn load(&self, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_load(self)
    }

    pub fn store(&self, value: T, order: AtomicOrdering) {
        require_relaxed(order);
        atomic_store(self, value);
    }
}

impl<T: Int> Atomic<T> {
    pub fn fetch_add(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_add(self, value)
    }

    pub fn fetch_sub(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_sub(self, value)
    }

    pub fn fetch_and(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_and(self, value)
    }

    pub fn fetch_or(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_or(self, value)
    }

    pub fn fetch_xor(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_xor(self, value)
    }

    pub fn fetch_min(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_min(self, value)
    }

    pub fn fetch_max(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_max(self, value)
    }

    pub fn swap(&self, value: T, order: AtomicOrdering) -> T {
        require_relaxed(order);
        atomic_swap(self, value)
    }

    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: AtomicOrdering,
        failure: AtomicOrdering,
    ) -> Result<T, T> {
        require_relaxed(success.max(failure));
        let (old, is_replaced) = atomic_compare_exchange(self, current, new);
        if is_replaced { Ok(old) } else { Err(old) }
    }

    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: AtomicOrdering,
        failure: AtomicOrdering,
    ) -> Result<T, T> {
        loop {
            let result = self.compare_exchange_weak(current, new, success, failure);
            if result != Err(current) {
                break result;
            }
        }
    }
}

impl AtomicF32 {
    pub fn fetch_add(&self, value: f32, order: AtomicOrdering) -> f32 {
        require_relaxed(order);
        if !atomic_holds_bits(self) {
            return atomic_add(self, value);
        }
        let mut old = atomic_load(self).to_bits();
        loop {
            let (found, is_replaced) =
                atomic_compare_exchange(retype(self), old, (f32::from_bits(old) + value).to_bits());
            if is_replaced {
                return f32::from_bits(old);
            }
            old = found;
        }
    }

    pub fn fetch_sub(&self, value: f32, order: AtomicOrdering) -> f32 {
        self.fetch_add(-value, order)
    }
}
