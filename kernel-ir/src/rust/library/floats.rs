// The methods of floats. Only `f32` has `exp` and its kin, since GPUs lack them for `f64`.

fn positive_pow(base: f32, exponent: f32) -> f32;
fn atan2(y: f32, x: f32) -> f32;
fn unpack_f16<T>(value: T) -> f32;

/// Rust's `as`, which saturates and turns NaN into 0.
fn float_to_int<T, U>(value: T) -> U {
    if U::BITS < 32 {
        convert::<T, i32>(value).clamp(U::MIN as i32, U::MAX as i32) as U & if value == value { !0 } else { 0 }
    } else {
        let near = if value >= U::MAX as T { U::MAX } else { convert::<T, U>(value) };
        if value == value { near } else { 0 }
    }
}

/// Rust's `%`, which is exact. Each subtraction here is.
fn float_remainder<T>(dividend: T, divisor: T) -> T {
    let (mut rest, mut step) = (dividend.abs(), divisor.abs());
    let is_defined = dividend.is_finite() && step > 0.0;
    while is_defined && step * 2.0 <= rest {
        step *= 2.0;
    }
    while is_defined && rest >= divisor.abs() && step > 0.0 {
        rest -= if rest >= step { step } else { 0.0 };
        step *= 0.5;
    }
    if is_defined { rest.copysign(dividend) } else { T::NAN }
}

impl<T: Float> T {
    pub const NAN: T = 0.0 / 0.0;
    pub const INFINITY: T = 1.0 / 0.0;
    pub const NEG_INFINITY: T = -T::INFINITY;
    pub const MIN: T = -T::MAX;
    const IS_INTEGER: bool = false;

    pub fn abs(self) -> T;
    pub fn floor(self) -> T;
    pub fn ceil(self) -> T;
    pub fn trunc(self) -> T;
    pub fn round_ties_even(self) -> T;
    pub fn sqrt(self) -> T;
    pub fn rsqrt(self) -> T;
    pub fn mul_add(self, factor: T, addend: T) -> T;

    pub fn round(self) -> T {
        let whole = self.trunc();
        if (self - whole).abs() >= 0.5 { whole + self.signum() } else { whole }
    }

    pub fn fract(self) -> T {
        self - self.trunc()
    }

    pub fn recip(self) -> T {
        1.0 / self
    }

    pub fn min(self, other: T) -> T {
        if other < self || self != self { other } else { self }
    }

    pub fn max(self, other: T) -> T {
        if other > self || self != self { other } else { self }
    }

    pub fn clamp(self, least: T, most: T) -> T {
        assert!(least <= most, "`clamp` needs `min <= max`, and neither may be NaN");
        let raised = if self < least { least } else { self };
        // A shader compiler may take the comparisons for `max` and `min`, which lose a NaN.
        if self.is_nan() { self } else if raised > most { most } else { raised }
    }

    pub fn midpoint(self, other: T) -> T {
        let sum = self + other;
        if sum.is_finite() { sum * 0.5 } else { self * 0.5 + other * 0.5 }
    }

    pub fn signum(self) -> T {
        if self.is_nan() { self } else { (1.0 as T).copysign(self) }
    }

    pub fn copysign(self, sign: T) -> T {
        let mask = (-0.0 as T).to_bits();
        T::from_bits(self.to_bits() & !mask | sign.to_bits() & mask)
    }

    // These three test bits, since some GPU compilers assume that floats are finite.
    pub fn is_nan(self) -> bool {
        self.to_bits() << 1 > T::INFINITY.to_bits() << 1
    }

    pub fn is_infinite(self) -> bool {
        self.to_bits() << 1 == T::INFINITY.to_bits() << 1
    }

    pub fn is_finite(self) -> bool {
        (self.to_bits() << 1) < T::INFINITY.to_bits() << 1
    }

    pub fn is_normal(self) -> bool {
        self.is_finite() && self.to_bits() << 1 >= T::MIN_POSITIVE.to_bits() << 1
    }

    pub fn is_sign_negative(self) -> bool {
        self.to_bits().cast_signed() < 0
    }

    pub fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    pub fn total_cmp(&self, other: &T) -> Ordering {
        let (a, b) = (self.to_bits().cast_signed(), other.to_bits().cast_signed());
        if a & b < 0 { b.cmp(&a) } else { a.cmp(&b) }
    }

    pub fn rem_euclid(self, other: T) -> T {
        let remainder = self % other;
        if remainder < 0.0 { remainder + other.abs() } else { remainder }
    }

    pub fn div_euclid(self, other: T) -> T {
        let quotient = (self / other).trunc();
        if self % other < 0.0 { quotient - other.signum() } else { quotient }
    }

    pub fn powi(self, exponent: i32) -> T {
        let product = power(self, exponent.unsigned_abs());
        if exponent < 0 { 1.0 / product } else { product }
    }

    pub fn to_degrees(self) -> T {
        self * 57.29577951308232087680
    }

    pub fn to_radians(self) -> T {
        self * (Consts::<T>::PI / 180.0)
    }
}

impl f64 {
    pub const MAX: f64 = 1.7976931348623157e308;
    pub const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
    pub const EPSILON: f64 = 2.220446049250313e-16;

    pub fn to_bits(self) -> u64 {
        reinterpret(self)
    }

    pub fn from_bits(bits: u64) -> f64 {
        reinterpret(bits)
    }
}

impl f32 {
    pub const MAX: f32 = 3.40282347e38;
    pub const MIN_POSITIVE: f32 = 1.17549435e-38;
    pub const EPSILON: f32 = 1.1920929e-7;

    pub fn exp(self) -> f32;
    pub fn exp2(self) -> f32;
    pub fn ln(self) -> f32;
    pub fn log2(self) -> f32;
    pub fn sin(self) -> f32;
    pub fn cos(self) -> f32;
    pub fn tan(self) -> f32;
    pub fn asin(self) -> f32;
    pub fn acos(self) -> f32;
    pub fn atan(self) -> f32;
    pub fn sinh(self) -> f32;
    pub fn cosh(self) -> f32;
    pub fn tanh(self) -> f32;
    pub fn asinh(self) -> f32;
    pub fn acosh(self) -> f32;
    pub fn atanh(self) -> f32;

    pub fn to_bits(self) -> u32 {
        reinterpret(self)
    }

    pub fn from_bits(bits: u32) -> f32 {
        reinterpret(bits)
    }

    pub fn sin_cos(self) -> (f32, f32) {
        (self.sin(), self.cos())
    }

    pub fn atan2(self, x: f32) -> f32 {
        let on_axis = if x.is_sign_negative() { F32Consts::PI } else { 0.0 };
        let angle = atan2(self, x);
        if self == 0.0 && x == x { on_axis.copysign(self) } else { angle }
    }

    pub fn log10(self) -> f32 {
        self.log2() * F32Consts::LOG10_2
    }

    pub fn log(self, base: f32) -> f32 {
        self.ln() / base.ln()
    }

    // In these two, the quotient cancels the rounding error of the sum.
    pub fn ln_1p(self) -> f32 {
        let sum = 1.0 + self;
        if sum == 1.0 || sum == f32::INFINITY { self } else { sum.ln() * (self / (sum - 1.0)) }
    }

    pub fn exp_m1(self) -> f32 {
        let power = self.exp();
        if power == 1.0 {
            self
        } else if self.abs() > 0.5 {
            power - 1.0
        } else {
            (power - 1.0) * (self / power.ln())
        }
    }

    pub fn powf(self, exponent: f32) -> f32 {
        let base = self.abs();
        let magnitude = positive_pow(base, exponent);
        let at_zero = if exponent < 0.0 { f32::INFINITY } else { 0.0 };
        let magnitude = if base == 1.0 && exponent == exponent { 1.0 } else { magnitude };
        let magnitude = if base == 0.0 && exponent.is_finite() { at_zero } else { magnitude };
        let is_whole = exponent.trunc() == exponent;
        let signed =
            if is_whole && (exponent * 0.5).trunc() * 2.0 != exponent { magnitude.copysign(self) } else { magnitude };
        let real = if self < 0.0 && self.is_finite() && !is_whole { f32::NAN } else { signed };
        if exponent == 0.0 || self == 1.0 { 1.0 } else { real }
    }

    pub fn cbrt(self) -> f32 {
        let rough = positive_pow(self.abs(), 1.0 / 3.0).copysign(self);
        if self == 0.0 || !self.is_finite() { self } else { rough + (self / rough / rough - rough) / 3.0 }
    }

    pub fn hypot(self, other: f32) -> f32 {
        let (a, b) = (self.abs(), other.abs());
        let (long, short) = if a < b { (b, a) } else { (a, b) };
        let length = long * (1.0 + (short / long).powi(2)).sqrt();
        if a.is_infinite() || b.is_infinite() {
            f32::INFINITY
        } else if long == 0.0 {
            short
        } else {
            length
        }
    }
}

struct Consts<T>;
type F32Consts = Consts<f32>;
type F64Consts = Consts<f64>;

impl<T> Consts<T> {
    pub const PI: T = 3.14159265358979323846;
    pub const TAU: T = 6.28318530717958647692;
    pub const E: T = 2.71828182845904523536;
    pub const SQRT_2: T = 1.41421356237309504880;
    pub const LN_2: T = 0.69314718055994530942;
    pub const LN_10: T = 2.30258509299404568402;
    pub const LOG2_E: T = 1.44269504088896340736;
    pub const LOG2_10: T = 3.32192809488736234787;
    pub const LOG10_E: T = 0.43429448190325182765;
    pub const LOG10_2: T = 0.30102999566398119521;
    pub const FRAC_1_PI: T = 0.31830988618379067154;
    pub const FRAC_2_PI: T = 0.63661977236758134308;
    pub const FRAC_1_SQRT_2: T = 0.70710678118654752440;
    pub const FRAC_2_SQRT_PI: T = 1.12837916709551257390;
    pub const FRAC_PI_2: T = 1.57079632679489661923;
    pub const FRAC_PI_3: T = 1.04719755119659774615;
    pub const FRAC_PI_4: T = 0.78539816339744830962;
    pub const FRAC_PI_6: T = 0.52359877559829887308;
    pub const FRAC_PI_8: T = 0.39269908169872415481;
}

fn half_to_f32<T>(value: T) -> f32 {
    if is_same_type::<T, f16>() { unpack_f16(value) } else { f32::from_bits((value.to_bits() as u32) << 16) }
}

// Not every GPU's own conversion rounds to nearest even, so these two work on bits.
fn f16_bits(value: f32) -> u32 {
    let magnitude = value.to_bits() & 0x7fff_ffff;
    let normal = (magnitude + (0xfff - (112 << 23)) + (magnitude >> 13 & 1)) >> 13;
    let subnormal = (f32::from_bits(magnitude) + 0.5).to_bits() - 0.5f32.to_bits();
    let finite = if magnitude >= 0x3880_0000 { normal.min(0x7c00) } else { subnormal };
    (if magnitude > 0x7f80_0000 { 0x7e00 } else { finite }) | value.to_bits() >> 16 & 0x8000
}

fn bf16_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    (if value.is_nan() { bits | 0x40_0000 } else { bits + 0x7fff + (bits >> 16 & 1) }) >> 16
}

impl<T: Half> T {
    pub const ZERO: T = T::from_bits(0);
    pub const ONE: T = T::from_f32(1.0);

    pub fn to_f32(self) -> f32 {
        half_to_f32(self)
    }

    pub fn from_f32(value: f32) -> T {
        reinterpret(if is_same_type::<T, f16>() { f16_bits(value) } else { bf16_bits(value) })
    }

    pub fn to_bits(self) -> u16 {
        reinterpret(self)
    }

    pub fn from_bits(bits: u16) -> T {
        reinterpret(bits)
    }
}

impl<T: Half> From<T> for f32 {
    fn from(value: T) -> f32 {
        value.to_f32()
    }
}

impl<T: Half> Neg for T {
    fn neg(self) -> T {
        T::from_bits(self.to_bits() ^ 0x8000)
    }
}

impl<T: Half> Add for T {
    fn add(self, other: T) -> T {
        T::from_f32(self.to_f32() + other.to_f32())
    }
}

impl<T: Half> Sub for T {
    fn sub(self, other: T) -> T {
        T::from_f32(self.to_f32() - other.to_f32())
    }
}

impl<T: Half> Mul for T {
    fn mul(self, other: T) -> T {
        T::from_f32(self.to_f32() * other.to_f32())
    }
}

impl<T: Half> Div for T {
    fn div(self, other: T) -> T {
        T::from_f32(self.to_f32() / other.to_f32())
    }
}
