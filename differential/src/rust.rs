//! Random pure Rust, as a function `run` that rustc and our front end both compile.
//!
//! It never panics, and leaves out what Rust itself leaves open: the bits of a NaN, and the sign of a zero from `min`.

use fastrand::Rng;

use crate::Size;
use crate::judge::OWN_WORDS;
use crate::tree::Node;

const INVOCATIONS: u32 = 32;
const TYPES: [&str; 12] = ["u32", "i32", "u8", "i8", "u16", "i16", "u64", "i64", "f32", "f32", "f64", "bool"];

// In a template, `$T` is an expression of the wanted type, `$k` a literal with no suffix, `$t` the type's name, `$b` and
// `$u` a `bool` and a `u32`, `$I` any integer, and `$N` any number.
const ANY: &[&str] = &[
    "(if $b { $T } else { $T })",
    "(match $u % 7 { 0 => $T, 1 | 4 => $T, n @ 2..=3 if n == $u % 4 => $T, _ => $T })",
    "[$T, $T, $T][$u as usize % 3]",
    "($T, $u, $T).2",
    "{ let (x, [_, y]) = ($T, [$T, $T]); if x < y { x } else { y } }",
    "$b.then_some($T).or(Some($T)).unwrap_or($T)",
    "pick(&Pair { first: $T, second: $T }, $b)",
    "'value: { if $b { break 'value $T; } $T }",
];
const TRUTHS: &[&str] =
    &["!$T", "($T && $T)", "($T || $T)", "($T ^ $T)", "($T & $T)", "($T < $T)", "matches!($u, 0..=9 | 255)"];
const NUMBERS: &[&str] = &[
    "($T + $T)",
    "($T - $T)",
    "($T * $T)",
    "($T + $k)",
    "($k * $T)",
    "($N as $t)",
    "($N as $t)",
    "{ let mut x = $k; x += $T; x }",
    "[$T, $T, $k].iter().sum::<$t>()",
];
const INTEGERS: &[&str] = &[
    "($T & $T)",
    "($T | $k)",
    "($T ^ $T)",
    "(!$T)",
    "($T << $I)",
    "($T >> $I)",
    "($T / ($T & 15 | 1))",
    "($T % ($T & 63 | 2))",
    "($b as $t)",
    "$T.min($T)",
    "$T.clamp(1, 100)",
    "$T.pow($u % 9)",
    "$T.pow(3)",
    "$T.saturating_add($T)",
    "$T.saturating_sub($T)",
    "$T.saturating_mul($T)",
    "$T.checked_add($T).unwrap_or(1)",
    "$T.checked_mul($T).unwrap_or(2)",
    "$T.checked_div($T).unwrap_or(3)",
    "$T.wrapping_rem($T | 1)",
    "$T.rem_euclid(7)",
    "$T.div_euclid(5)",
    "$T.rotate_left($u)",
    "$T.reverse_bits()",
    "$T.swap_bytes()",
    "($T.count_ones() as $t)",
    "($T.leading_zeros() as $t)",
    "($T.trailing_zeros() as $t)",
    "($T.abs_diff($T) as $t)",
    "$T.midpoint($T)",
    "$t::try_from($I).unwrap_or(9)",
    "$T.wrapping_neg()",
];
const SIGNED: &[&str] = &["(-$T)", "$T.wrapping_abs()", "$T.signum()", "$T.div_euclid(-3)", "$T.wrapping_div($T | 1)"];
const UNSIGNED: &[&str] =
    &["$T.div_ceil($T | 1)", "$T.isqrt()", "($T / 2).next_power_of_two()", "$T.next_multiple_of(8)"];
const FLOATS: &[&str] = &[
    "($T / $T)",
    "($T % $T)",
    "(-$T)",
    "$T.abs()",
    "$T.sqrt()",
    "$T.floor()",
    "$T.ceil()",
    "$T.round()",
    "$T.trunc()",
    "$T.fract()",
    "$T.round_ties_even()",
    "($T.min($T) + 0.0)",
    "($T.max($T) + 0.0)",
    "$T.clamp(-1.0, 2.5)",
    "$T.signum()",
    "$T.mul_add($T, $T)",
    "$T.powi(3)",
    "$T.rem_euclid($T)",
    "$T.recip()",
    "(f32::from_bits($u) as $t)",
];

const STATEMENTS: &[&str] =
    &["$V = $T;", "$V = $T;", "$V = $T;", "words[$u as usize % 4] ^= $u;", "($V, words[1]) = ($T, $u);"];
const NESTED: &[&str] = &[
    "if $b {\n$S}",
    "if $b {\n$S} else {\n$S}",
    "if let Some(found) = $u.checked_sub($u) && found % 2 == 0 { words[0] += found;\n$S}",
    "$L: for $c in 0..$u % 4 {\n$S}",
    "$L: for $c in ($u % 3..=$u % 9).rev().step_by(2) {\n$S}",
    "$L: for (position, $c) in words.into_iter().enumerate().skip($u as usize % 5) { words[position] += 1;\n$S}",
    "let mut $c = $u % 4; $L: while $c < 4 { $c += 1;\n$S}",
];
const JUMPS: &[&str] = &["if $b { break $l; }", "if $b { continue $l; }", "if $b { $V = $T; return words; }"];

const SUPPORT: &str = "
struct Pair<T> { first: T, second: T }
fn pick<T: Copy>(pair: &Pair<T>, first: bool) -> T { *(if first { &pair.first } else { &pair.second }) }
fn canonical(x: f64) -> u32 { if x.is_nan() { 1 } else { (x.to_bits() >> 32) as u32 ^ (x.to_bits() as u32).rotate_left(7) } }
";

struct Generator {
    random: Rng,
    size: Size,
    types: Vec<&'static str>,
    loops: usize,
}

/// A kernel file, and the invocations of its workgroup.
pub(crate) fn generate(seed: u64, size: Size) -> (Node, u32) {
    let mut random = Rng::with_seed(seed);
    let mut types = vec!["u32", "bool"];
    types.extend(random.choose_multiple(TYPES, size.choose(1, 3)));
    types.sort_unstable();
    types.dedup();
    let variables = || types.iter().flat_map(|ty| [(ty, 0), (ty, 1)]);
    let declare = |(position, (ty, number)): (usize, (&&str, _))| match *ty {
        "bool" => format!("let mut bool_{number} = input[{position}] % 3 == 0;\n"),
        "f32" | "f64" if number == 0 => format!("let mut {ty}_0 = f32::from_bits(input[{position}]) as {ty};\n"),
        _ => format!("let mut {ty}_{number} = input[{position}] as i32 as {ty};\n"),
    };
    let record = |(position, (ty, number)): (usize, (&&str, _))| match *ty {
        "f32" | "f64" => {
            format!("words[{}] ^= canonical({ty}_{number} as f64).rotate_left({position});\n", position % 4)
        }
        _ => format!("words[{}] += ({ty}_{number} as u64 ^ {ty}_{number} as u64 >> 31) as u32;\n", position % 4),
    };
    let template = format!(
        "{SUPPORT}pub fn run(input: &[u32]) -> [u32; 4] {{\nlet mut words = [0u32; 4];\n{}$S{}words\n}}\n{KERNEL_MARK}
use kernel_rt::prelude::*;
#[kernel(workgroup = {INVOCATIONS})]
pub fn main(t: Thread, params: UVec4, input: &[u32], output: &mut [u32], counters: &[AtomicU32]) {{
    output[t.global_index() * {OWN_WORDS}..][..4].copy_from_slice(&run(&input[t.global_index()..]));
}}\n",
        variables().enumerate().map(declare).collect::<String>(),
        variables().enumerate().map(record).collect::<String>(),
    );
    let mut generator = Generator { random, size, types, loops: 0 };
    (Node::expand(&template, |_| generator.block(size.choose(1, 2), size.choose(2, 6))), INVOCATIONS)
}

/// Starts the part of the file that rustc does not get.
pub(crate) const KERNEL_MARK: &str = "// The kernel.";

impl Generator {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn block(&mut self, depth: u32, most: usize) -> Node {
        Node::list((0..self.random.usize(most / 2..=most)).map(|_| self.statement(depth)).collect())
    }

    fn statement(&mut self, depth: u32) -> Node {
        let templates =
            [STATEMENTS, if depth > 0 { NESTED } else { &[] }, if self.loops > 0 { JUMPS } else { &[] }].concat();
        let (template, ty, loops) =
            (format!("{}\n", self.pick(&templates)), self.pick(&self.types.clone()), self.loops);
        let node = Node::expand(&template, |part| match part {
            'S' => {
                self.loops += usize::from(template.contains("$L"));
                let block = self.block(depth - 1, self.size.choose(2, 3));
                self.loops = loops;
                block
            }
            'L' => Node::text(format!("'loop{loops}")),
            'l' => Node::text(format!("'loop{}", self.random.usize(..loops))),
            'c' => Node::text(format!("counter{loops}")),
            'V' => Node::text(format!("{ty}_{}", self.random.u8(..2))),
            _ => self.operand(part, ty, self.size.choose(2, 3)),
        });
        node.or("")
    }

    fn operand(&mut self, part: char, ty: &'static str, depth: u32) -> Node {
        let mut others = self.types.clone();
        others.retain(|other| *other != "bool" && (part == 'N' || !other.starts_with('f')));
        match part {
            't' => Node::text(ty),
            'k' => Node::text(if ty.starts_with('f') {
                self.pick(&["0.1", "3.0", "1e10"])
            } else {
                self.pick(&["0", "1", "7", "127"])
            }),
            'b' => self.expression("bool", depth),
            'u' => self.expression("u32", depth),
            'I' | 'N' => {
                let other = self.pick(&others);
                self.expression(other, depth)
            }
            _ => self.expression(ty, depth),
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        let constant = match ty {
            "bool" => self.pick(&["true", "false"]),
            "f32" | "f64" => self.pick(&[
                "0.0@",
                "(-0.0@)",
                "2.5@",
                "(-0.5@)",
                "@::MAX",
                "@::NAN",
                "@::NEG_INFINITY",
                "4294967296.0@",
            ]),
            _ => self.pick(&["0@", "1@", "33@", "@::MAX", "@::MIN", "(!0@)"]),
        };
        match self.random.u8(..5) {
            0 => constant.replace('@', ty),
            1 if ty == "u32" && self.loops > 0 => format!("counter{}", self.random.usize(..self.loops)),
            number => format!("{ty}_{}", number % 2),
        }
    }

    fn expression(&mut self, ty: &'static str, depth: u32) -> Node {
        if depth == 0 || self.random.u8(..4) == 0 {
            return Node::text(self.leaf(ty));
        }
        let other = self.pick(&self.types.clone());
        let (templates, operands) = match ty.as_bytes()[0] {
            b'b' if self.random.bool() => {
                (vec!["($T < $T)", "($T >= $T)", "($T == $T)", "($T != $T)", "(($T, $u) <= ($T, $u))"], other)
            }
            b'b' => ([ANY, TRUTHS].concat(), ty),
            b'f' => ([ANY, NUMBERS, FLOATS].concat(), ty),
            b'i' => ([ANY, NUMBERS, INTEGERS, SIGNED].concat(), ty),
            _ => ([ANY, NUMBERS, INTEGERS, UNSIGNED].concat(), ty),
        };
        let template = format!("({})", self.pick(&templates));
        Node::expand(&template, |part| self.operand(part, operands, depth - 1)).or(format!("{ty}_0"))
    }
}
