//! What the two kinds of GPU device share: grids past a driver's limits, and ranges that it cannot bind.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::backend::{Backend, Launch, Memory, Region, Step, Value};
use crate::record::Access;
use crate::{Argument, Error, Kernel};

/// A box of workgroups that one call to the driver runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub first: [u32; 3],
    pub count: [u32; 3],
}

/// Cuts a grid into tiles of at most `most` workgroups along each axis.
pub(crate) fn tiles(groups: [u32; 3], most: [u32; 3]) -> impl Iterator<Item = Tile> {
    let starts = move |axis: usize| (0..groups[axis]).step_by(most[axis] as usize);
    let firsts = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    firsts.map(move |first| Tile { first, count: [0, 1, 2].map(|axis| most[axis].min(groups[axis] - first[axis])) })
}

/// The storage buffers of a launch, each with its argument's index.
pub(crate) fn regions<'a>(launch: &Launch<'a>) -> impl Iterator<Item = (usize, &'a Region)> + use<'a> {
    let bindings = launch.kernel.bindings;
    launch.arguments.iter().enumerate().filter_map(move |(index, argument)| match argument.value {
        Value::Buffer(region) if bindings[index].access != Access::Handle => Some((index, region)),
        _ => None,
    })
}

/// Runs a launch with a copy in place of each range that cannot be bound. `spare` gives the memory for one.
pub(crate) fn launch_on_copies(
    backend: &dyn Backend,
    launch: &Launch<'_>,
    spare: impl Fn(usize, &Region) -> Result<Option<Arc<Memory>>, Error>,
    run: impl FnOnce(&Launch<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let copy = |from: &Region, to: &Region| if from.size == 0 { Ok(()) } else { backend.copy(from, to) };
    let mut copies = Vec::new();
    for (index, region) in regions(launch) {
        if let Some(memory) = spare(index, region)? {
            copies.push((index, region, Region { memory, offset: 0, ..region.clone() }));
        }
    }
    if copies.is_empty() {
        return run(launch);
    }
    let mut arguments = launch.arguments.to_vec();
    for (index, original, stand_in) in &copies {
        copy(original, stand_in)?;
        arguments[*index] = Argument { value: Value::Buffer(stand_in), ..arguments[*index] };
    }
    run(&Launch { arguments: &arguments, ..*launch })?;
    let mut written = copies.iter().filter(|&&(index, ..)| launch.arguments[index].writable);
    written.try_for_each(|(_, original, stand_in)| copy(stand_in, original))
}

/// The kernels of a sequence that can fault.
pub(crate) fn fallible_kernels(steps: &[Step]) -> Vec<&'static Kernel> {
    let kernels =
        steps.iter().filter_map(|step| if let Step::Launch(launch) = step { Some(launch.kernel) } else { None });
    kernels.filter(|kernel| !kernel.sites.is_empty()).collect()
}

/// What identifies a record, which is a `static`.
pub(crate) fn address(kernel: &'static Kernel) -> usize {
    std::ptr::from_ref(kernel).addr()
}

/// Locks a cache. A panic leaves it usable, since it changes by whole entries.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_a_grid_once() {
        let found: Vec<_> = tiles([5, 1, 3], [2, 9, 3]).map(|tile| (tile.first, tile.count)).collect();
        assert_eq!(found, [([0, 0, 0], [2, 1, 3]), ([2, 0, 0], [2, 1, 3]), ([4, 0, 0], [1, 1, 3])]);
        let counts: Vec<_> = tiles([u32::MAX, 1, 1], [i32::MAX as u32, 1, 1]).map(|tile| tile.count[0]).collect();
        assert_eq!(counts, [i32::MAX as u32, i32::MAX as u32, 1]);
    }
}
