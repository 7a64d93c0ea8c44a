use kernel_rt::prelude::*;

/// Takes turns, as many as `values` says, at looking for a zero. One invocation may run off the end as it looks.
#[kernel(workgroup = 4)]
fn search(t: Thread, values: &[u32], found: &mut [u32]) {
    for _ in 0..values[0] {
        let mut at = t.local_index();
        while values[at] != 0 {
            at += 1;
        }
        t.barrier();
        found[t.local_index()] += at as u32;
    }
}
