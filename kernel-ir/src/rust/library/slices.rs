// Slices, and the ranges that index them.

// These four check nothing, and the mutable ones take a shared slice, so that an iterator's `at` can use them.
fn element<T>(slice: &[T], index: usize) -> &T;
fn element_mut<T>(slice: &[T], index: usize) -> &mut T;
fn window<T>(slice: &[T], start: usize, len: usize) -> &[T];
fn window_mut<T>(slice: &[T], start: usize, len: usize) -> &mut [T];

impl<T> [T] {
    pub fn len(&self) -> usize;

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn as_slice(&self) -> &[T] {
        self
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len()).then_some(element(self, index))
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        (index < self.len()).then_some(element_mut(self, index))
    }

    pub fn get(&self, range: Range<usize>) -> Option<&[T]> {
        (range.start <= range.end && range.end <= self.len()).then_some(window(self, range.start, range.len()))
    }

    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }

    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len() - 1)
    }

    pub fn split_first(&self) -> Option<(&T, &[T])> {
        (!self.is_empty()).then_some((element(self, 0), window(self, 1, self.len() - 1)))
    }

    pub fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], window(self, middle, self.len() - middle))
    }

    pub fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        (&mut self[..middle], window_mut(self, middle, self.len() - middle))
    }

    pub fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        (N <= self.len()).then_some(retype(window(self, 0, N)))
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        swap(&mut self[a], &mut self[b]);
    }

    pub fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            swap(element_mut(self, index), element_mut(self, self.len() - 1 - index));
        }
    }

    pub fn fill(&mut self, value: T) {
        for slot in self {
            *slot = value;
        }
    }

    pub fn copy_from_slice(&mut self, source: &[T]) {
        assert!(self.len() == source.len(), "`copy_from_slice` needs slices of the same length");
        for (slot, value) in self.iter_mut().zip(source) {
            *slot = *value;
        }
    }

    pub fn contains(&self, wanted: &T) -> bool {
        let mut found = false;
        for value in self {
            found |= value == wanted;
        }
        found
    }

    /// With several matches, any one of them.
    pub fn binary_search(&self, wanted: &T) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if element(self, middle) < wanted { low = middle + 1 } else { high = middle }
        }
        if self.get(low) == Some(wanted) { Ok(low) } else { Err(low) }
    }

    /// By insertion, which suits the few elements that one invocation sorts.
    pub fn sort(&mut self) {
        for end in 1..self.len() {
            for index in (0..end).rev() {
                let (left, right) = (element_mut(self, index), element_mut(self, index + 1));
                if *left <= *right {
                    break;
                }
                swap(left, right);
            }
        }
    }

    pub fn sort_unstable(&mut self) {
        self.sort();
    }

    pub fn iter(&self) -> Iter<T> {
        Iter { slice: self }
    }

    pub fn iter_mut(&mut self) -> IterMut<T> {
        IterMut { slice: self }
    }

    fn pieces(&self, size: usize, step: usize, whole: bool) -> Chunks<T> {
        assert!(size != 0, "a chunk or window cannot be empty");
        let len = self.len();
        let count = if !whole {
            len.div_ceil(size)
        } else if len < size {
            0
        } else {
            (len - size) / step + 1
        };
        Chunks { slice: self, size, step, count, whole }
    }

    pub fn chunks(&self, size: usize) -> Chunks<T> {
        self.pieces(size, size, false)
    }

    pub fn chunks_exact(&self, size: usize) -> Chunks<T> {
        self.pieces(size, size, true)
    }

    pub fn windows(&self, size: usize) -> Chunks<T> {
        self.pieces(size, 1, true)
    }

    pub fn chunks_mut(&mut self, size: usize) -> ChunksMut<T> {
        ChunksMut { chunks: self.chunks(size) }
    }

    pub fn chunks_exact_mut(&mut self, size: usize) -> ChunksMut<T> {
        ChunksMut { chunks: self.chunks_exact(size) }
    }
}

impl<T, const N: usize> TryFrom<&[T]> for [T; N] {
    fn try_from(slice: &[T]) -> Result<Self, ()> {
        <&[T; N]>::try_from(slice).ok().copied().ok_or(())
    }
}

impl<T, const N: usize> TryFrom<&[T]> for &[T; N] {
    fn try_from(slice: &[T]) -> Result<Self, ()> {
        if slice.len() == N { Ok(retype(window(slice, 0, N))) } else { Err(()) }
    }
}

#[derive(Iterator)]
struct Range<T> {
    pub start: T,
    pub end: T,
}

#[derive(Iterator, Counted)]
struct RangeInclusive<T> {
    pub start: T,
    pub end: T,
}

#[derive(Iterator, Counted)]
struct RangeFrom<T> {
    pub start: T,
}

struct RangeTo<T> {
    pub end: T,
}

struct RangeToInclusive<T> {
    pub end: T,
}

struct RangeFull;

impl<T> Range<T> {
    pub fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    pub fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

impl<T> RangeInclusive<T> {
    pub fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value <= self.end
    }
}

// `bounds` checks a range against a slice's length, and gives its start and length.

impl Range<usize> {
    fn bounds(self, len: usize) -> (usize, usize) {
        assert!(self.start <= self.end, "slice range starts after its end");
        assert!(self.end <= len, "slice range out of bounds");
        (self.start, self.end - self.start)
    }
}

impl RangeInclusive<usize> {
    fn bounds(self, len: usize) -> (usize, usize) {
        assert!(self.end < len, "slice range out of bounds");
        (self.start..self.end + 1).bounds(len)
    }
}

impl RangeFrom<usize> {
    fn bounds(self, len: usize) -> (usize, usize) {
        assert!(self.start <= len, "slice range out of bounds");
        (self.start, len - self.start)
    }
}

impl RangeTo<usize> {
    fn bounds(self, len: usize) -> (usize, usize) {
        (0usize..self.end).bounds(len)
    }
}

impl RangeToInclusive<usize> {
    fn bounds(self, len: usize) -> (usize, usize) {
        (0usize..=self.end).bounds(len)
    }
}

impl RangeFull {
    fn bounds(self, len: usize) -> (usize, usize) {
        (0, len)
    }
}
