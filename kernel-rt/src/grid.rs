//! How many invocations a launch runs.

use std::fmt;

use crate::backend::Region;
use crate::{Buffer, Error, ErrorKind, Kernel};

/// The size of a launch, along up to three axes.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    extent: [i128; 3],
    in_threads: bool,
    pub(crate) counts: Option<&'a Region>,
}

impl<'a> Grid<'a> {
    /// The bytes of a grid in a buffer.
    pub(crate) const COUNT_BYTES: usize = 12;

    /// At least this many invocations: `n`, `[x, y]` or `[x, y, z]`, rounded up to whole workgroups.
    pub fn threads(extent: impl Extent) -> Self {
        Self { extent: extent.axes(), in_threads: true, counts: None }
    }

    /// This many workgroups: `n`, `[x, y]` or `[x, y, z]`.
    pub fn groups(extent: impl Extent) -> Self {
        Self { extent: extent.axes(), in_threads: false, counts: None }
    }

    /// As many workgroups as the three `u32`s at the start of `counts` say once the earlier launches have run.
    ///
    /// On wgpu the host does not wait for them, and each must be within the device's limit, at least 65,535.
    pub fn indirect<T>(counts: &'a Buffer<T>) -> Self {
        Self { counts: Some(counts.region()), ..Self::groups(1) }
    }

    /// The number of `kernel`'s workgroups along each axis. Their product fits in an `i64`.
    ///
    /// # Errors
    /// If an axis is negative, or so long that an invocation's identifier would not fit in a `u32`.
    pub fn groups_of(self, kernel: &Kernel) -> Result<[u32; 3], Error> {
        let refuse = |kind, why| Error::new(kind, format!("the grid {:?} {why}", self.extent)).in_kernel(kernel);
        let mut groups = [0; 3];
        for ((slot, length), size) in groups.iter_mut().zip(self.extent).zip(kernel.workgroup_size) {
            let length = u64::try_from(length).map_err(|_| refuse(ErrorKind::Invalid, "has a negative size"))?;
            let size = u64::from(size.max(1));
            let count = if self.in_threads { length.div_ceil(size) } else { length };
            *slot = (u32::try_from(count).ok().filter(|_| count * size <= 1 << 32))
                .ok_or_else(|| refuse(ErrorKind::Limit, "has more than 2^32 invocations along an axis"))?;
        }
        match groups.iter().map(|&count| u128::from(count)).product::<u128>() >> 63 {
            0 => Ok(groups),
            _ => Err(refuse(ErrorKind::Limit, "has 2^63 workgroups or more")),
        }
    }
}

impl fmt::Debug for Grid<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.counts {
            Some(_) => f.write_str("Grid::indirect(..)"),
            None => write!(f, "Grid::{}({:?})", if self.in_threads { "threads" } else { "groups" }, self.extent),
        }
    }
}

/// A size along one, two or three axes: an integer, or an array of them.
pub trait Extent {
    /// The size along each axis, with 1 for those left out.
    fn axes(self) -> [i128; 3];
}

macro_rules! extents {
    ($($integer:ty),*) => {$(
        impl Extent for $integer {
            fn axes(self) -> [i128; 3] {
                [self, 1, 1].axes()
            }
        }

        impl Extent for [$integer; 2] {
            fn axes(self) -> [i128; 3] {
                [self[0], self[1], 1].axes()
            }
        }

        impl Extent for [$integer; 3] {
            fn axes(self) -> [i128; 3] {
                [self[0] as i128, self[1] as i128, self[2] as i128]
            }
        }
    )*};
}

extents!(i32, u32, u64, usize);
