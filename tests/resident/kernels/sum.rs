use kernel_rt::prelude::*;

/// Each workgroup adds up its values, and the last one to finish adds up those sums.
#[kernel(workgroup = 32)]
fn sum(t: Thread, values: &[u32], sums: &mut [u32], finished: &AtomicU32, total: &mut u32) {
    let (own, groups) = (t.subgroup_sum(values[t.global_index()]), t.group_count().x);
    if t.local_index() == 0 {
        sums[t.group_index()] = own;
        t.fence(Scope::Device);
        if finished.fetch_add(1, Relaxed) == groups - 1 {
            t.fence(Scope::System);
            *total = sums.iter().sum();
        }
    }
}

/// The last invocation hands a number to the first.
#[kernel(workgroup = 64)]
fn hand_over(t: Thread, number: u32, cell: &mut u32, seen: &mut [u32]) {
    if t.local_index() == 63 {
        *cell = number;
        t.fence(Scope::Workgroup);
    }
    t.barrier();
    seen[t.local_index()] = *cell;
}
