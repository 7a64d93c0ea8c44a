// Iterators. Each knows its length and its item at any index, so adaptors only compute indices.
//
// `for` counts a cursor from `first_cursor` up to `end_cursor`. For a `Range` that is the item itself, and for every
// `Counted` iterator it is the index.

impl<T: Int> Range<T> {
    fn first_cursor(&self) -> T {
        self.start
    }

    fn end_cursor(&self) -> T {
        self.end
    }

    fn at_cursor(&self, cursor: T) -> T {
        cursor
    }
}

impl<I: Counted> I {
    fn first_cursor(&self) -> usize {
        0
    }

    fn end_cursor(&self) -> usize {
        self.len()
    }

    fn at_cursor(&self, cursor: usize) -> I::Item {
        self.at(cursor)
    }
}

/// `end - start`, where that is not negative.
fn distance<T>(start: T, end: T) -> usize {
    assert!((end - start).high_word() == 0, "the range is too long for a 32-bit `usize`");
    end as usize - start as usize
}

impl<T: Int> Range<T> {
    type Item = T;

    pub fn len(&self) -> usize {
        if (is_known(self.start) && self.start == T::MIN) || self.start < self.end {
            distance(self.start, self.end)
        } else {
            0
        }
    }

    fn at(&self, index: usize) -> T {
        self.start + index as T
    }
}

impl<T: Int> RangeInclusive<T> {
    type Item = T;

    pub fn len(&self) -> usize {
        let steps = (self.start..self.end).len();
        assert!(steps < usize::MAX, "the range is too long for a 32-bit `usize`");
        steps + (self.start <= self.end) as usize
    }

    fn at(&self, index: usize) -> T {
        self.start + index as T
    }
}

impl<T: Int> RangeFrom<T> {
    type Item = T;

    pub fn len(&self) -> usize {
        usize::MAX
    }

    fn at(&self, index: usize) -> T {
        self.start + index as T
    }
}

#[derive(Iterator, Counted)]
struct Iter<T> {
    slice: &[T],
}

impl<T> Iter<T> {
    type Item = &T;

    pub fn len(&self) -> usize {
        self.slice.len()
    }

    fn at(&self, index: usize) -> &T {
        element(self.slice, index)
    }
}

#[derive(Iterator, Counted)]
struct IterMut<T> {
    slice: &[T],
}

impl<T> IterMut<T> {
    type Item = &mut T;

    pub fn len(&self) -> usize {
        self.slice.len()
    }

    fn at(&self, index: usize) -> &mut T {
        element_mut(self.slice, index)
    }
}

#[derive(Iterator, Counted)]
struct IntoIter<T, const N: usize> {
    array: [T; N],
}

impl<T, const N: usize> IntoIter<T, N> {
    type Item = T;

    pub fn len(&self) -> usize {
        N
    }

    fn at(&self, index: usize) -> T {
        *element(&self.array, index)
    }
}

#[derive(Iterator, Counted)]
struct Chunks<T> {
    slice: &[T],
    size: usize,
    step: usize,
    count: usize,
    /// Whether every chunk has the full size.
    whole: bool,
}

impl<T> Chunks<T> {
    type Item = &[T];

    pub fn len(&self) -> usize {
        self.count
    }

    fn at(&self, index: usize) -> &[T] {
        let start = index * self.step;
        window(self.slice, start, if self.whole { self.size } else { self.size.min(self.slice.len() - start) })
    }
}

#[derive(Iterator, Counted)]
struct ChunksMut<T> {
    chunks: Chunks<T>,
}

impl<T> ChunksMut<T> {
    type Item = &mut [T];

    pub fn len(&self) -> usize {
        self.chunks.count
    }

    fn at(&self, index: usize) -> &mut [T] {
        retype(self.chunks.at(index))
    }
}

#[derive(Iterator, Counted)]
struct Rev<I> {
    inner: I,
}

impl<I> Rev<I> {
    type Item = I::Item;

    pub fn len(&self) -> usize {
        self.inner.len()
    }

    fn at(&self, index: usize) -> I::Item {
        self.inner.at(self.len() - 1 - index)
    }
}

#[derive(Iterator, Counted)]
struct Part<I> {
    inner: I,
    first: usize,
    step: usize,
    count: usize,
}

impl<I> Part<I> {
    type Item = I::Item;

    pub fn len(&self) -> usize {
        self.count
    }

    fn at(&self, index: usize) -> I::Item {
        self.inner.at(self.first + index * self.step)
    }
}

#[derive(Iterator, Counted)]
struct Enumerate<I> {
    inner: I,
}

impl<I> Enumerate<I> {
    type Item = (usize, I::Item);

    pub fn len(&self) -> usize {
        self.inner.len()
    }

    fn at(&self, index: usize) -> (usize, I::Item) {
        (index, self.inner.at(index))
    }
}

#[derive(Iterator, Counted)]
struct Zip<A, B> {
    a: A,
    b: B,
}

impl<A, B> Zip<A, B> {
    type Item = (A::Item, B::Item);

    pub fn len(&self) -> usize {
        self.a.len().min(self.b.len())
    }

    fn at(&self, index: usize) -> (A::Item, B::Item) {
        (self.a.at(index), self.b.at(index))
    }
}

#[derive(Iterator, Counted)]
struct Copied<I> {
    inner: I,
}

impl<I> Copied<I> {
    type Item = I::Item::Target;

    pub fn len(&self) -> usize {
        self.inner.len()
    }

    fn at(&self, index: usize) -> I::Item::Target {
        *self.inner.at(index)
    }
}

#[derive(Iterator, Counted)]
struct Chain<A, B> {
    a: A,
    b: B,
}

impl<A, B> Chain<A, B> {
    type Item = A::Item;

    fn len(&self) -> usize {
        self.a.len().saturating_add(self.b.len())
    }

    fn at(&self, index: usize) -> A::Item {
        if index < self.a.len() { self.a.at(index) } else { self.b.at(index - self.a.len()) }
    }
}

impl<T> &T {
    type Target = T;
}

fn zip<A, B>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    a.into_iter().zip(b)
}

impl<I: Iterator> I {
    type IntoIter = I;

    pub fn into_iter(self) -> I {
        self
    }

    pub fn rev(self) -> Rev<I> {
        Rev { inner: self }
    }

    pub fn step_by(self, step: usize) -> Part<I> {
        assert!(step != 0, "`step_by` needs a step that is not zero");
        // In this form the CPU back end can tell when neighbouring invocations have one count.
        let count = if self.len() == 0 { 0 } else { (self.len() - 1) / step + 1 };
        Part { inner: self, first: 0, step, count }
    }

    pub fn skip(self, count: usize) -> Part<I> {
        Part { inner: self, first: count, step: 1, count: self.len().saturating_sub(count) }
    }

    pub fn take(self, count: usize) -> Part<I> {
        Part { inner: self, first: 0, step: 1, count: self.len().min(count) }
    }

    pub fn enumerate(self) -> Enumerate<I> {
        Enumerate { inner: self }
    }

    pub fn zip<B>(self, other: B) -> Zip<I, B::IntoIter> {
        Zip { a: self, b: other.into_iter() }
    }

    pub fn chain<B>(self, other: B) -> Chain<I, B::IntoIter> {
        Chain { a: self, b: other.into_iter() }
    }

    pub fn last(self) -> Option<I::Item> {
        if self.len() > 0 { Some(self.at(self.len() - 1)) } else { None }
    }

    pub fn copied(self) -> Copied<I> {
        Copied { inner: self }
    }

    pub fn cloned(self) -> Copied<I> {
        self.copied()
    }

    pub fn count(self) -> usize {
        self.len()
    }

    pub fn sum<S>(self) -> S {
        let mut sum = S::EMPTY_SUM;
        for item in self {
            sum += item;
        }
        sum
    }

    pub fn product<P>(self) -> P {
        let mut product = 1 as P;
        for item in self {
            product *= item;
        }
        product
    }

    pub fn min(self) -> Option<I::Item> {
        self.extreme(false)
    }

    pub fn max(self) -> Option<I::Item> {
        self.extreme(true)
    }

    fn extreme(self, greatest: bool) -> Option<I::Item> {
        let mut best = 0;
        for index in 1..self.len() {
            if (self.at(index) < self.at(best)) != greatest {
                best = index;
            }
        }
        if self.len() > 0 { Some(self.at(best)) } else { None }
    }
}

impl<T: Int> T {
    const EMPTY_SUM: T = 0;
}

impl<T: Float> T {
    const EMPTY_SUM: T = -0.0;
}

impl<T, const N: usize> Vector<T, N> {
    const EMPTY_SUM: Self = Self::ZERO;
}

impl<T> &[T] {
    type IntoIter = Iter<T>;

    pub fn into_iter(self) -> Iter<T> {
        self.iter()
    }
}

impl<T> &mut [T] {
    type IntoIter = IterMut<T>;

    pub fn into_iter(self) -> IterMut<T> {
        self.iter_mut()
    }
}

impl<T, const N: usize> &[T; N] {
    type IntoIter = Iter<T>;

    pub fn into_iter(self) -> Iter<T> {
        self.iter()
    }
}

impl<T, const N: usize> &mut [T; N] {
    type IntoIter = IterMut<T>;

    pub fn into_iter(self) -> IterMut<T> {
        self.iter_mut()
    }
}

impl<T, const N: usize> [T; N] {
    type IntoIter = IntoIter<T, N>;

    pub fn into_iter(self) -> IntoIter<T, N> {
        IntoIter { array: self }
    }
}
