//! Structs, enums, traits, generics and constants.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use kernel_rt::prelude::*;

use super::words::Words;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Complex<T> {
    re: T,
    im: T,
}

type Gaussian = Complex<i32>;

impl<T: Add<Output = T>> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Mul for Gaussian {
    type Output = Gaussian;

    fn mul(self, Complex { re, im }: Self) -> Self {
        Complex { re: self.re * re - self.im * im, im: self.re * im + self.im * re }
    }
}

impl Mul<i32> for Gaussian {
    type Output = Gaussian;

    fn mul(self, factor: i32) -> Self {
        self * Self::from(factor)
    }
}

impl Mul<Gaussian> for i32 {
    type Output = Gaussian;

    fn mul(self, other: Gaussian) -> Gaussian {
        other * self
    }
}

impl Neg for &Gaussian {
    type Output = Gaussian;

    fn neg(self) -> Gaussian {
        *self * -1
    }
}

impl AddAssign for Gaussian {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl From<i32> for Gaussian {
    fn from(re: i32) -> Self {
        Self { re, ..Default::default() }
    }
}

impl Gaussian {
    const I: Self = Self { re: 0, im: 1 };
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Level {
    Low = -2,
    #[default]
    Middle,
    High = 1 << 4,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Shape {
    Dot,
    Square(u32),
    Block { width: u32, height: u32 },
}

impl Shape {
    fn area(&self) -> u32 {
        use Shape::*;
        match *self {
            Dot => 0,
            Square(side) => side * side,
            Block { width, height } => width * height,
        }
    }

    fn grow(&mut self) {
        match self {
            Self::Dot => *self = Self::Square(1),
            Self::Square(side) => *side += 1,
            Self::Block { width, .. } => *width *= 2,
        }
    }

    fn pick(n: u32) -> Self {
        [Self::Dot, Self::Square(n % 3), Self::Block { width: n % 2, height: n % 5 }][n as usize / 7 % 3]
    }
}

/// Equal when the last digits are.
struct Digit(u32);

impl PartialEq for Digit {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 10 == other.0 % 10
    }
}

impl PartialOrd for Digit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some((self.0 % 10).cmp(&(other.0 % 10)))
    }
}

struct Table<const ROWS: usize, const COLUMNS: usize>([[u32; COLUMNS]; ROWS]);

impl<const ROWS: usize, const COLUMNS: usize> Index<(u32, u32)> for Table<ROWS, COLUMNS> {
    type Output = u32;

    fn index(&self, (row, column): (u32, u32)) -> &u32 {
        &self.0[row as usize % ROWS][column as usize % COLUMNS]
    }
}

impl<const ROWS: usize, const COLUMNS: usize> IndexMut<(u32, u32)> for Table<ROWS, COLUMNS> {
    fn index_mut(&mut self, (row, column): (u32, u32)) -> &mut u32 {
        &mut self.0[row as usize % ROWS][column as usize % COLUMNS]
    }
}

trait Monoid: Copy {
    const IDENTITY: Self;

    fn join(self, other: Self) -> Self;

    /// Not the `pow` that `u32` has itself.
    fn pow(self, count: u32) -> Self {
        let mut result = Self::IDENTITY;
        for _ in 0..count {
            result = result.join(self);
        }
        result
    }
}

impl Monoid for u32 {
    const IDENTITY: u32 = 0;

    fn join(self, other: u32) -> u32 {
        self.wrapping_add(other)
    }
}

impl Monoid for bool {
    const IDENTITY: bool = false;

    fn join(self, other: bool) -> bool {
        self ^ other
    }

    fn pow(self, count: u32) -> bool {
        self && count % 2 == 1
    }
}

fn thrice<M: Monoid>(value: M) -> M {
    value.pow(3)
}

fn widen<T>(value: T) -> f32
where
    T: Into<f32>,
{
    let doubled = value.into() * 2.0;
    doubled + 1.0
}

const fn crc_entry(mut byte: u32) -> u32 {
    let mut bit = 0;
    while bit < 8 {
        byte = if byte & 1 == 1 { 0xedb8_8320 ^ (byte >> 1) } else { byte >> 1 };
        bit += 1;
    }
    byte
}

static CRC: [u32; 1 << BITS] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < table.len() {
        table[index] = crc_entry(index as u32);
        index += 1;
    }
    table
};

const BITS: u32 = u8::BITS;
const PRIMES: &[u32] = &[2, 3, 5, 7, 11];

mod fibonacci {
    pub const fn nth(n: usize) -> usize {
        if n < 2 { n } else { nth(n - 1) + nth(n - 2) }
    }
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    let mut z = Gaussian { re: (a % 100) as i32, im: (b % 100) as i32 - 50 };
    let before = z;
    z += 2 * z * Gaussian::I + -&before * 3 + 7.into();
    words.put((z.re, z.im));
    words.put([z == before, z < before, z.max(before) == z, Some(z) > None, (a, 1) <= (b, 0), [a, b] != [b, a]]);

    let level = if a > b {
        Level::High
    } else if a == b {
        Level::default()
    } else {
        Level::Low
    };
    words.put((level as i32, level >= Level::Middle));

    let (mut shape, other) = (Shape::pick(a), Shape::pick(b));
    words.put((shape == other, shape < other));
    shape.grow();
    words.put(shape.area());
    words.put([Digit(a) == Digit(b), Digit(a) >= Digit(b), (Digit(a), 0) != (Digit(b), 0)]);

    let mut table = Table([[0; 3]; fibonacci::nth(3)]);
    table[(a, b)] += 5;
    table[(b, a)] = table[(a, b)] + 1;
    words.put(table.0);

    words.put(((thrice(a), thrice(a < b)), (a % 100).pow(3)));
    words.put((widen(a as u8), widen(b as i16)));
    let mut crc = !0;
    for byte in a.to_le_bytes() {
        crc = CRC[usize::from(crc as u8 ^ byte)] ^ (crc >> 8);
    }
    words.put((crc, PRIMES[b as usize % PRIMES.len()]));
    words.put(b"kernel"[a as usize % 6] as u32);
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
