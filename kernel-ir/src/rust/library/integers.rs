// The methods of integers. `+`, `-` and `*` wrap, as in a release build.

fn bit_width<T>() -> u32;
fn lowest<T>() -> T;
fn highest<T>() -> T;
fn int_min<T>(a: T, b: T) -> T;
fn int_max<T>(a: T, b: T) -> T;
fn word_count_ones(word: u32) -> u32;
fn word_leading_zeros(word: u32) -> u32;
fn word_trailing_zeros(word: u32) -> u32;
fn word_reverse_bits(word: u32) -> u32;

impl<T: Int> T {
    pub const BITS: u32 = bit_width::<T>();
    pub const MIN: T = lowest::<T>();
    pub const MAX: T = highest::<T>();
    const IS_INTEGER: bool = true;
    const IS_SIGNED: bool = T::MIN < 0;

    /// The lowest 32 bits, with zeros above a narrow number's.
    fn low_word(self) -> u32 {
        if T::BITS < 32 { self as u32 & ((1 << T::BITS) - 1) } else { self as u32 }
    }

    fn high_word(self) -> u32 {
        if T::BITS == 64 { (self >> 32) as u32 } else { 0 }
    }

    /// `>>` that brings in zeros.
    fn shift_down(self, count: u32) -> T {
        if T::BITS == 64 { (self as u64 >> count) as T } else { (self.low_word() >> count) as T }
    }

    pub fn min(self, other: T) -> T {
        int_min(self, other)
    }

    pub fn max(self, other: T) -> T {
        int_max(self, other)
    }

    pub fn clamp(self, least: T, most: T) -> T {
        assert!(least <= most, "`clamp` needs `min <= max`");
        self.max(least).min(most)
    }

    pub fn abs(self) -> T {
        if self < 0 { 0 - self } else { self }
    }

    pub fn signum(self) -> T {
        (self > 0) as T - (self < 0) as T
    }

    pub fn is_positive(self) -> bool {
        self > 0
    }

    pub fn is_negative(self) -> bool {
        self < 0
    }

    pub fn unsigned_abs(self) -> T::Unsigned {
        self.abs() as T::Unsigned
    }

    pub fn abs_diff(self, other: T) -> T::Unsigned {
        (self.max(other) - self.min(other)) as T::Unsigned
    }

    pub fn cast_unsigned(self) -> T::Unsigned {
        self as T::Unsigned
    }

    pub fn cast_signed(self) -> T::Signed {
        self as T::Signed
    }

    pub fn midpoint(self, other: T) -> T {
        let floor = (self & other) + ((self ^ other) >> 1);
        if floor < 0 { floor + ((self ^ other) & 1) } else { floor }
    }

    pub fn pow(self, exponent: u32) -> T {
        power(self, exponent)
    }

    pub fn wrapping_pow(self, exponent: u32) -> T {
        power(self, exponent)
    }

    pub fn wrapping_add(self, other: T) -> T {
        self + other
    }

    pub fn wrapping_add_signed(self, other: T::Signed) -> T {
        self + other as T
    }

    pub fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    pub fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    pub fn wrapping_div(self, other: T) -> T {
        self / if self.division_overflows(other) { 1 } else { other }
    }

    pub fn wrapping_rem(self, other: T) -> T {
        self % if self.division_overflows(other) { 1 } else { other }
    }

    fn division_overflows(self, other: T) -> bool {
        T::IS_SIGNED && self == T::MIN && other == !0
    }

    pub fn wrapping_neg(self) -> T {
        0 - self
    }

    pub fn wrapping_abs(self) -> T {
        self.abs()
    }

    pub fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    pub fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    pub fn overflowing_add(self, other: T) -> (T, bool) {
        let sum = self + other;
        (sum, (sum < self) != (other < 0))
    }

    pub fn overflowing_sub(self, other: T) -> (T, bool) {
        let difference = self - other;
        (difference, if T::IS_SIGNED { (difference > self) != (other < 0) } else { self < other })
    }

    pub fn overflowing_mul(self, other: T) -> (T, bool) {
        let (product, divisor) = (self * other, if other == 0 { 1 } else { other });
        (product, other != 0 && (product.wrapping_div(divisor) != self || self.division_overflows(other)))
    }

    pub fn checked_add(self, other: T) -> Option<T> {
        unless(self.overflowing_add(other))
    }

    pub fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        let (sum, carries) = self.overflowing_add(other as T);
        unless((sum, carries != (other < 0)))
    }

    pub fn checked_sub(self, other: T) -> Option<T> {
        unless(self.overflowing_sub(other))
    }

    pub fn checked_mul(self, other: T) -> Option<T> {
        unless(self.overflowing_mul(other))
    }

    pub fn checked_div(self, other: T) -> Option<T> {
        if other == 0 || self.division_overflows(other) { None } else { Some(self / other) }
    }

    pub fn checked_rem(self, other: T) -> Option<T> {
        if other == 0 || self.division_overflows(other) { None } else { Some(self % other) }
    }

    pub fn checked_neg(self) -> Option<T> {
        (0 as T).checked_sub(self)
    }

    pub fn checked_shl(self, count: u32) -> Option<T> {
        unless((self << count, count >= T::BITS))
    }

    pub fn checked_shr(self, count: u32) -> Option<T> {
        unless((self >> count, count >= T::BITS))
    }

    pub fn saturating_add(self, other: T) -> T {
        self.checked_add(other).unwrap_or(if other < 0 { T::MIN } else { T::MAX })
    }

    pub fn saturating_add_signed(self, other: T::Signed) -> T {
        self.checked_add_signed(other).unwrap_or(if other < 0 { T::MIN } else { T::MAX })
    }

    pub fn saturating_sub(self, other: T) -> T {
        if T::BITS == 64 && T::MIN == 0 {
            // NVIDIA's Vulkan driver gets the high word wrong if it recognises the operation.
            let difference = self - other;
            return difference & (((!self & other | !(self ^ other) & difference) >> (T::BITS - 1)) - 1);
        }
        self.checked_sub(other).unwrap_or(if other < 0 { T::MAX } else { T::MIN })
    }

    pub fn saturating_mul(self, other: T) -> T {
        self.checked_mul(other).unwrap_or(if (self < 0) != (other < 0) { T::MIN } else { T::MAX })
    }

    pub fn div_euclid(self, other: T) -> T {
        let quotient = self / other;
        if self - quotient * other < 0 { quotient - other.signum() } else { quotient }
    }

    pub fn rem_euclid(self, other: T) -> T {
        let remainder = self % other;
        if remainder < 0 { remainder + other.abs() } else { remainder }
    }

    pub fn count_ones(self) -> u32 {
        word_count_ones(self.low_word()) + word_count_ones(self.high_word())
    }

    pub fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    pub fn leading_zeros(self) -> u32 {
        let low = word_leading_zeros(self.low_word()) + (T::BITS - 32);
        if self.high_word() != 0 { word_leading_zeros(self.high_word()) } else { low }
    }

    pub fn trailing_zeros(self) -> u32 {
        let low = word_trailing_zeros(self.low_word());
        match T::BITS {
            64 if low == 32 => 32 + word_trailing_zeros(self.high_word()),
            8 | 16 => low.min(T::BITS),
            _ => low,
        }
    }

    pub fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    pub fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    pub fn reverse_bits(self) -> T {
        let low = word_reverse_bits(self.low_word());
        if T::BITS == 64 {
            (low as T) << 32 | word_reverse_bits(self.high_word()) as T
        } else {
            (low >> (32 - T::BITS)) as T
        }
    }

    pub fn rotate_left(self, count: u32) -> T {
        self << count | self.shift_down((T::BITS - count) & (T::BITS - 1))
    }

    pub fn rotate_right(self, count: u32) -> T {
        self.rotate_left(0 - count)
    }

    pub fn swap_bytes(self) -> T {
        let low = swap_word(self.low_word());
        if T::BITS == 64 { (low as T) << 32 | swap_word(self.high_word()) as T } else { (low >> (32 - T::BITS)) as T }
    }

    pub fn ilog2(self) -> u32 {
        assert!(self > 0, "argument of integer logarithm must be positive");
        T::BITS - 1 - self.leading_zeros()
    }

    pub fn isqrt(self) -> T {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        let mut root: T = 0;
        for bit in (0..T::BITS / 2).rev() {
            let larger = root | 1 << bit;
            if larger <= self / larger {
                root = larger;
            }
        }
        root
    }
}

impl<T: Unsigned> T {
    pub fn div_ceil(self, other: T) -> T {
        let quotient = self / other;
        quotient + (quotient * other != self) as T
    }

    pub fn next_multiple_of(self, other: T) -> T {
        self.div_ceil(other) * other
    }

    pub fn is_multiple_of(self, other: T) -> bool {
        if other == 0 { self == 0 } else { self % other == 0 }
    }

    pub fn is_power_of_two(self) -> bool {
        self != 0 && self & (self - 1) == 0
    }

    pub fn next_power_of_two(self) -> T {
        if self <= 1 { 1 } else { (T::MAX >> (self - 1).leading_zeros()) + 1 }
    }
}

impl<T: Int, U: Int> TryFrom<T> for U {
    fn try_from(value: T) -> Result<U, ()> {
        if value as U as T == value && (value < 0) == ((value as U) < 0) { Ok(value as U) } else { Err(()) }
    }
}

fn unless<T>((value, failed): (T, bool)) -> Option<T> {
    if failed { None } else { Some(value) }
}

fn swap_word(word: u32) -> u32 {
    (word & 0xff00ff).rotate_right(8) | (word & 0xff00ff00).rotate_left(8)
}

/// By squaring, in the order that `std` multiplies floats in.
fn power<T>(base: T, exponent: u32) -> T {
    if is_known(exponent) { unrolled_power(base, exponent, None) } else { looped_power(base, exponent) }
}

fn unrolled_power<T>(base: T, exponent: u32, so_far: Option<T>) -> T {
    let product = if exponent & 1 == 0 {
        so_far
    } else if let Some(so_far) = so_far {
        Some(so_far * base)
    } else {
        Some(base)
    };
    if exponent <= 1 { product.unwrap_or(1 as T) } else { unrolled_power(base * base, exponent >> 1, product) }
}

fn looped_power<T>(mut base: T, exponent: u32) -> T {
    let mut product = 1 as T;
    for bit in 0..32 - exponent.leading_zeros() {
        if exponent >> bit & 1 != 0 {
            product *= base;
        }
        base *= base;
    }
    product
}

impl u32 {
    type Signed = i32;
    type Unsigned = u32;

    pub fn to_le_bytes(self) -> [u8; 4] {
        [self as u8, (self >> 8) as u8, (self >> 16) as u8, (self >> 24) as u8]
    }

    pub fn to_be_bytes(self) -> [u8; 4] {
        self.swap_bytes().to_le_bytes()
    }

    pub fn from_le_bytes([a, b, c, d]: [u8; 4]) -> u32 {
        a as u32 | (b as u32) << 8 | (c as u32) << 16 | (d as u32) << 24
    }

    pub fn from_be_bytes([a, b, c, d]: [u8; 4]) -> u32 {
        u32::from_le_bytes([d, c, b, a])
    }
}

impl u16 {
    type Signed = i16;
    type Unsigned = u16;

    pub fn to_le_bytes(self) -> [u8; 2] {
        [self as u8, (self >> 8) as u8]
    }

    pub fn from_le_bytes([a, b]: [u8; 2]) -> u16 {
        a as u16 | (b as u16) << 8
    }
}

impl i32 {
    type Signed = i32;
    type Unsigned = u32;

    pub fn to_le_bytes(self) -> [u8; 4] {
        (self as u32).to_le_bytes()
    }

    pub fn from_le_bytes(bytes: [u8; 4]) -> i32 {
        u32::from_le_bytes(bytes) as i32
    }
}

impl u8 {
    type Signed = i8;
    type Unsigned = u8;
}

impl u64 {
    type Signed = i64;
    type Unsigned = u64;
}

impl usize {
    type Signed = isize;
    type Unsigned = usize;
}

impl i8 {
    type Unsigned = u8;
}

impl i16 {
    type Unsigned = u16;
}

impl i64 {
    type Unsigned = u64;
}

impl isize {
    type Unsigned = usize;
}
