// `Option`, `Result`, conversions and comparisons.

fn fail(message: Text) -> !;
/// Stops the build, unless known values rule the call out.
fn refuse(message: Text) -> !;
fn is_known<T>(value: T) -> bool;
fn is_same_type<T, U>() -> bool;
/// The same parts, as another type.
fn retype<T, U>(value: T) -> U;
/// `as`, except that a float that is out of an integer's range converts as in WGSL.
fn convert<T, U>(value: T) -> U;
fn reinterpret<T, U>(value: T) -> U;

fn drop<T>(_: T) {}

fn spin_loop() {}

fn size_of<T: Prim>() -> usize {
    bit_width::<T>().div_ceil(8) as usize
}

fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

fn take<T>(place: &mut T) -> T {
    replace(place, T::default())
}

#[derive(Default)]
struct PhantomData<T>;

impl<T> Default for T {
    fn default() -> Self;
}

impl<T> Clone for T {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, U> Into<U> for T {
    fn into(self) -> U {
        U::from(self)
    }
}

impl<T, U> TryInto<U> for T {
    fn try_into(self) -> Result<U, ()> {
        U::try_from(self)
    }
}

impl<T: Compound> From<T> for T {
    fn from(value: T) -> T {
        value
    }
}

impl<T: Number> From<bool> for T {
    fn from(value: bool) -> T {
        value as u32 as T
    }
}

impl<T: Number, U: Number> From<T> for U {
    fn from(value: T) -> U {
        let keeps_range = lowest_of::<U>() <= lowest_of::<T>() && bit_width::<U>() > bit_width::<T>();
        if !is_same_type::<T, U>() && !(keeps_range && (T::IS_INTEGER || !U::IS_INTEGER)) {
            refuse("`from` and `into` convert only where nothing is lost: use `as`");
        }
        value as U
    }
}

/// -1 for a type with negative numbers, and otherwise 0.
fn lowest_of<T>() -> i32 {
    -((T::MIN < 0 as T) as i32)
}

enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

impl Ordering {
    pub fn is_eq(self) -> bool {
        self == Self::Equal
    }

    pub fn is_ne(self) -> bool {
        self != Self::Equal
    }

    pub fn is_lt(self) -> bool {
        self == Self::Less
    }

    pub fn is_le(self) -> bool {
        self != Self::Greater
    }

    pub fn is_gt(self) -> bool {
        self == Self::Greater
    }

    pub fn is_ge(self) -> bool {
        self != Self::Less
    }

    pub fn reverse(self) -> Self {
        Self::Equal.cmp(&self)
    }

    pub fn then(self, other: Self) -> Self {
        if self == Self::Equal { other } else { self }
    }
}

fn equal_and_less(order: Option<Ordering>) -> (bool, bool) {
    (order == Some(Ordering::Equal), order == Some(Ordering::Less))
}

impl<T> PartialEq for T {
    fn eq(&self, other: &Self) -> bool {
        *self == *other
    }

    fn ne(&self, other: &Self) -> bool {
        *self != *other
    }
}

impl<T> PartialOrd for T {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if *self <= *other || *self > *other { Some(order_of(self, other)) } else { None }
    }
}

impl<T> Ord for T {
    fn cmp(&self, other: &Self) -> Ordering {
        order_of(self, other)
    }
}

fn order_of<T>(a: &T, b: &T) -> Ordering {
    if *a < *b {
        Ordering::Less
    } else if *a == *b {
        Ordering::Equal
    } else {
        Ordering::Greater
    }
}

impl<T: Compound> Ord for T {
    fn min(self, other: Self) -> Self {
        min(self, other)
    }

    fn max(self, other: Self) -> Self {
        max(self, other)
    }
}

fn min<T>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

fn max<T>(a: T, b: T) -> T {
    if b < a { a } else { b }
}

impl bool {
    pub fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

// The front end's `?` relies on the order of the variants.
#[derive(Default)]
enum Option<T> {
    #[default]
    None,
    Some(T),
}

impl<T> Option<T> {
    pub fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, None)
    }

    pub fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }

    pub fn expect(self, message: Text) -> T {
        let Some(value) = self else { fail(message) };
        value
    }

    pub fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    pub fn unwrap_or_default(self) -> T {
        self.unwrap_or(T::default())
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    pub fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        if let (Some(a), Some(b)) = (self, other) { Some((a, b)) } else { None }
    }

    pub fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    pub fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    pub fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    pub fn take(&mut self) -> Self {
        replace(self, None)
    }

    pub fn replace(&mut self, value: T) -> Self {
        replace(self, Some(value))
    }
}

impl<T> Option<&T> {
    pub fn copied(self) -> Option<T> {
        if let Some(value) = self { Some(*value) } else { None }
    }

    pub fn cloned(self) -> Option<T> {
        self.copied()
    }
}

enum Result<T, E> {
    Ok(T),
    Err(E),
}

impl<T, E> Result<T, E> {
    pub fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    pub fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    pub fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    pub fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    pub fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }

    pub fn expect(self, message: Text) -> T {
        self.ok().expect(message)
    }

    pub fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }
}
