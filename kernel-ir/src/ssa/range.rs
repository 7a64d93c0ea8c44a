//! What is known of an integer without running the kernel.

use super::Binary;

const WRAP: i64 = 1 << 32;

/// The 32-bit patterns that equal some number of an interval modulo 2^32, and end in enough zero bits.
///
/// Counting modulo 2^32 lets one interval serve both signs, and makes wrapping sums exact. A `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    low: i64,
    high: i64,
    zeros: u32,
}

impl Range {
    /// Nothing is known.
    pub const FULL: Self = Self { low: 0, high: WRAP - 1, zeros: 0 };

    /// The numbers from `low` to `high`. An empty interval, which only dead code has, says nothing.
    pub fn between(low: i64, high: i64) -> Self {
        if high < low || high.saturating_sub(low) >= WRAP - 1 {
            return Self::FULL;
        }
        let start = low as i32 as i64;
        Self {
            low: start,
            high: start + (high - low),
            zeros: if low == high { (low as u32).trailing_zeros() } else { 0 },
        }
    }

    /// One bit pattern.
    pub fn exactly(bits: u32) -> Self {
        Self::between(bits.into(), bits.into())
    }

    /// Those of the patterns that end in at least this many zero bits.
    #[must_use]
    pub fn aligned(self, zeros: u32) -> Self {
        let zeros = if zeros > self.zeros { zeros.min(32) } else { self.zeros };
        if zeros == 0 {
            return self;
        }
        let rounded = Self::between(-(-self.low >> zeros << zeros), self.high >> zeros << zeros);
        Self { zeros: zeros.max(rounded.zeros), ..rounded }
    }

    /// How many of the lowest bits are zero.
    pub fn zeros(self) -> u32 {
        self.zeros
    }

    /// The pattern, if there is only one.
    pub fn single(self) -> Option<u32> {
        if self.low == self.high { Some(self.low as u32) } else { None }
    }

    /// The least and the greatest number, read with or without a sign.
    pub fn bounds(self, signed: bool) -> (i64, i64) {
        let least = if signed { -WRAP / 2 } else { 0 };
        let low = if signed { self.low as i32 as i64 } else { self.low as u32 as i64 };
        let high = low + (self.high - self.low);
        if high < least + WRAP { (low, high) } else { (least, least + WRAP - 1) }
    }

    /// Whether the sign bit is clear.
    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    fn width(self) -> i64 {
        self.high - self.low
    }

    /// A range that holds the patterns that are in both.
    #[must_use]
    pub fn intersect(self, other: Self) -> Self {
        if other == Self::FULL || other == self {
            return self;
        }
        let mut best = if other.width() < self.width() { other } else { self };
        for signed in [false, true] {
            let ((a, b), (c, d)) = (self.bounds(signed), other.bounds(signed));
            let overlap = Self::between(a.max(c), b.min(d));
            if overlap.width() < best.width() {
                best = overlap;
            }
        }
        best.aligned(self.zeros.max(other.zeros))
    }

    /// A range that holds the patterns that are in either.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let hull = |signed| {
            let ((a, b), (c, d)) = (self.bounds(signed), other.bounds(signed));
            Self::between(a.min(c), b.max(d))
        };
        let (unsigned, signed) = (hull(false), hull(true));
        (if signed.width() < unsigned.width() { signed } else { unsigned }).aligned(self.zeros.min(other.zeros))
    }

    /// Whether every number is less than every number of `other`, or none is.
    pub fn less(self, other: Self, signed: bool) -> Option<bool> {
        let ((a, b), (c, d)) = (self.bounds(signed), other.bounds(signed));
        if b < c || a >= d { Some(b < c) } else { None }
    }

    /// The range of an operation on two `I32`s.
    pub fn of_binary(op: Binary, left: Self, right: Self) -> Self {
        let signed = matches!(op, Binary::MinSigned | Binary::MaxSigned | Binary::ShrSigned);
        let ((a, b), (c, d)) = (left.bounds(signed), right.bounds(signed));
        let shared_zeros = left.zeros.min(right.zeros);
        let known = |fact: Option<bool>| fact.map_or(Self::between(0, 1), |fact| Self::exactly(fact.into()));
        match op {
            Binary::Add => Self::between(left.low + right.low, left.high + right.high).aligned(shared_zeros),
            Binary::Sub => Self::between(left.low - right.high, left.high - right.low).aligned(shared_zeros),
            Binary::Mul => left.product(right).aligned(left.zeros + right.zeros),
            Binary::Div if c > 0 => Self::between(a / d, b / c),
            Binary::Rem if c > 0 => Self::between(0, b.min(d - 1)),
            Binary::RemSigned if c > 0 && d < WRAP / 2 => Self::between(1 - d, d - 1),
            Binary::Min | Binary::MinSigned => Self::between(a.min(c), b.min(d)).aligned(shared_zeros),
            Binary::Max | Binary::MaxSigned => Self::between(a.max(c), b.max(d)).aligned(shared_zeros),
            Binary::And => Self::between(0, b.min(d)).aligned(left.zeros.max(right.zeros)),
            Binary::Or | Binary::Xor => {
                Self::between(0, (b.max(d) as u64 + 1).next_power_of_two() as i64 - 1).aligned(shared_zeros)
            }
            Binary::Shl if d < 32 => left.product(Self::between(1 << c, 1 << d)).aligned(left.zeros + c as u32),
            Binary::Shr | Binary::ShrSigned if c >= 0 && d < 32 => {
                Self::between((a >> c).min(a >> d), (b >> c).max(b >> d)).aligned(left.zeros.saturating_sub(d as u32))
            }
            Binary::Less | Binary::LessSigned => known(left.less(right, op == Binary::LessSigned)),
            Binary::Equal => known((b < c || d < a).then_some(false)),
            _ => Self::FULL,
        }
    }

    fn product(self, other: Self) -> Self {
        let corners = [
            self.low.saturating_mul(other.low),
            self.low.saturating_mul(other.high),
            self.high.saturating_mul(other.low),
            self.high.saturating_mul(other.high),
        ];
        let low = corners[0].min(corners[1]).min(corners[2]).min(corners[3]);
        let high = corners[0].max(corners[1]).max(corners[2]).max(corners[3]);
        if low == i64::MIN || high == i64::MAX { Self::FULL } else { Self::between(low, high) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Type, constant};
    use super::*;

    fn holds(range: Range, bits: u32) -> bool {
        i64::from(bits.wrapping_sub(range.low as u32)) <= range.width() && bits.trailing_zeros() >= range.zeros
    }

    /// Bounds checks are removed on the word of these ranges, so each must hold the true result.
    #[test]
    fn ranges_hold_every_result() {
        use Binary::*;
        let mut state = 1u64;
        let mut random = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 32) as u32
        };
        let mut sample = || {
            let near = [0, 0, 7, 1 << 16, 1 << 31, random()][random() as usize % 6];
            let bits = near.wrapping_add(random() % 40).wrapping_sub(random() % 8) << (random() % 3);
            let mut slack = || i64::from(random() >> (random() % 32)) * i64::from(random() % 3 == 0);
            let range = Range::between(i64::from(bits) - slack(), i64::from(bits) + slack());
            (bits, range.aligned(bits.trailing_zeros().min(random() % 4)))
        };
        for _ in 0..20_000 {
            let ((a, left), (b, right)) = (sample(), sample());
            assert!(holds(left.union(right), a) && holds(left.union(right), b));
            assert!(!holds(right, a) || holds(left.intersect(right), a), "{a} in {left:?} and {right:?}");
            let ops = [Add, Sub, Mul, Div, Rem, RemSigned, Min, Max, MinSigned, MaxSigned, And, Or, Xor, Shl, Shr];
            for op in ops.into_iter().chain([ShrSigned, Less, LessSigned, Equal]) {
                let result = constant::binary(op, Type::I32, a.into(), b.into()).unwrap() as u32;
                assert!(holds(Range::of_binary(op, left, right), result), "{op:?} {a} {b} in {left:?} {right:?}");
            }
        }
    }
}
