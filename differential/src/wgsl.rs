//! Random WGSL kernels with no races.
//!
//! An invocation writes only its own part of `output` and its own slot of workgroup memory, and reads another's only
//! between two barriers. Atomics are used where their order cannot show. No expression is constant, since WGSL refuses
//! constant ones that overflow.

use fastrand::Rng;

use crate::Size;
use crate::judge::{COUNTERS, GROUPS, INPUT_WORDS, OWN_WORDS};
use crate::tree::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Type {
    scalar: &'static str,
    size: usize,
}

const WORD: Type = Type { scalar: "u32", size: 1 };
const TRUTH: Type = Type { scalar: "bool", size: 1 };

impl Type {
    fn name(self) -> String {
        if self.size == 1 { self.scalar.into() } else { format!("vec{}<{}>", self.size, self.scalar) }
    }

    fn is_float(self) -> bool {
        self.scalar.starts_with('f')
    }

    /// One of the two variables that each type has.
    fn variable(self, number: usize) -> String {
        format!("{}x{}_{number}", self.scalar, self.size)
    }
}

// In a template, `$T` is an expression of the wanted type, `$K` is that or a literal, `$t` is its name, `$B` and `$U`
// are `bool` and `u32` of the same size, `$b` and `$u` are scalars, `$O` is another type of the same size, `$i` is an
// index into `input`, and `$n` is a small number.
const ANY: &[&str] = &["select($T, $T, $B)", "select($T, $T, $b)", "$t($O)"];
const TRUTHS: &[&str] = &["!$T", "($T | $T)", "($T & $T)", "($T != $T)"];
const NUMBERS: &[&str] = &["($T + $K)", "($T - $K)", "($T * $K)", "min($T, $K)", "max($T, $K)", "abs($T)"];
const INTEGERS: &[&str] = &[
    "($T & $K)",
    "($T | $K)",
    "($T ^ $K)",
    "(~$T)",
    "($T / $K)",
    "($T % $K)",
    "($T << $U)",
    "($T >> $U)",
    "($T + $K)",
];
const WORDS: &[&str] = &[
    "countOneBits($T)",
    "countLeadingZeros($T)",
    "countTrailingZeros($T)",
    "firstLeadingBit($T)",
    "firstTrailingBit($T)",
    "reverseBits($T)",
    "extractBits($T, $u % 40, $u % 40)",
    "insertBits($T, $T, $u % 40, $n)",
    "($T >> $s($n))",
    "($T << $s($n))",
];
const SCALAR_WORDS: &[&str] = &[
    "input[$i]",
    "input[$i]",
    "input[$i]",
    "input[$i]",
    "own[$u % 5]",
    "record.cells[$u % 3].y",
    "record.tag",
    "table[$u % 7]",
    "(id + $n)",
    "(lid * $n)",
    "(local.x + local.y)",
    "dot4U8Packed($u, $u)",
    "pack4xU8Clamp(vec4($u, $u, lid, id))",
    "output[id * OWN + $u % OWN]",
    "search($u, $u)",
];
const FLOATS: &[&str] =
    &["floor($T)", "trunc($T)", "round($T * 0.25)", "(-$T)", "sign($T)", "step($T, $T)", "fma($T, $T, $T)"];
const INEXACT: &[&str] =
    &["($T / $T)", "($T % $K)", "sqrt($T)", "fract($T)", "inverseSqrt($T)", "mix($T, $T, $T)", "saturate($T)"];
const SINGLES: &[&str] =
    &["exp($T)", "log($T)", "sin($T)", "tanh($T)", "pow($T, $T)", "atan2($T, $T)", "bitcast<$t>($U)"];
const PLANAR: &[&str] =
    &["(mat2x2($T, $T) * $T)", "($T * transpose(mat2x2($T, $T)))", "normalize($T)", "reflect($T, $T)"];
const SUBGROUP: &[&str] = &[
    "subgroupAdd($T)",
    "subgroupMax($T)",
    "subgroupExclusiveAdd($T)",
    "subgroupInclusiveMul($T)",
    "subgroupBroadcastFirst($T)",
    "subgroupShuffle($T, firstLeadingBit(subgroupBallot(true).x))",
];
const INDICES: &[&str] = &[
    "id",
    "id + $n",
    "id * 2 + $n",
    "lid * $n",
    "$n",
    "params.x + lid",
    "min(id + $n, params.y)",
    "u32(max(i32(id) - 3, 0))",
    "group * 8 + $n",
    "$u % WORDS",
    "local.y * 32 + local.x",
    "WORDS - 1 - id",
];
const WILD_INDICES: &[&str] = &["$u", "id - $n", "WORDS - 9 + lid", "id * 0x40000001"];
const UNIFORMS: &[&str] = &["params.x", "params.z", "group", "(group + params.w)", "input[group]", "$n"];

const HEADER: &str = "
struct Record { tag: u32, cells: array<vec2<u32>, 3> }
@group(0) @binding(0) var<uniform> params: vec4<u32>;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;
@group(0) @binding(3) var<storage, read_write> counters: array<atomic<u32>>;
const table = array(3u, 1u, 4u, 1u, 5u, 9u, 0xffffffffu);
var<workgroup> slots: array<u32, SIZE>;
var<workgroup> pairs: array<vec2<u32>, SIZE>;
var<workgroup> sums: array<atomic<u32>, 4>;
var<private> record: Record;
fn bump(place: ptr<function, u32>, by: u32) -> u32 { *place += by; if (by & 1) == 0 { return *place; } *place ^= 5; return by; }
fn search(key: u32, start: u32) -> u32 {
    for (var at = start % 8; at < 12; at++) { if ((input[at] ^ key) & 3) == 0 { return at; } }
    return 99;
}
";

struct Generator {
    random: Rng,
    size: Size,
    is_native: bool,
    has_subgroups: bool,
    types: Vec<Type>,
    /// The counters of the loops that are open.
    counters: Vec<String>,
    /// The text of the statements, once they are made.
    body: String,
}

/// A kernel, and the invocations of its workgroup.
pub(crate) fn generate(seed: u64, size: Size, is_native: bool) -> (Node, u32) {
    let mut random = Rng::with_seed(seed);
    let [x, y] =
        random.choice([[1, 1], [5, 1], [8, 1], [32, 1], [64, 1], [70, 1], [8, 4], [3, 7], [16, 8]]).expect("not empty");
    let mut types = vec![WORD, TRUTH];
    for _ in 0..size.choose(1, 3) {
        let scalars = ["u32", "i32", "i32", "f32", "f32", "f32", "bool", "u64", "i64", "f64", "f16"];
        let scalar = scalars[random.usize(..if is_native { scalars.len() } else { 9 })];
        let ty = Type { scalar, size: random.choice([1, 1, 2, 3, 4]).expect("not empty") };
        types.extend((!types.contains(&ty)).then_some(ty));
    }
    let has_subgroups = is_native && random.u8(..size.choose(6, 3)) == 0;
    let mut generator =
        Generator { random, size, is_native, has_subgroups, types, counters: Vec::new(), body: String::new() };
    let extensions = [("f16", "enable f16;\n"), ("f64", "enable wgpu_f64;\n")].into_iter();
    let enables: String =
        extensions.filter(|it| generator.types.iter().any(|ty| ty.scalar == it.0)).map(|it| it.1).collect();
    let template = format!(
        "{enables}const SIZE = {}u; const OWN = {OWN_WORDS}u; const WORDS = {INPUT_WORDS}u;{HEADER}
@compute @workgroup_size({x}, {y})
fn main(@builtin(workgroup_id) wid: vec3u, @builtin(local_invocation_id) local: vec3u, @builtin(local_invocation_index) lid: u32) {{
let group = wid.y * {} + wid.x; let id = group * SIZE + lid; var own: array<u32, 5>; _ = params; _ = input[0]; _ = &counters;
$v$b$o$r}}\n",
        x * y,
        GROUPS[0],
    );
    let tree = Node::expand(&template, |part| match part {
        'v' => generator.declarations(),
        'b' => {
            let body = generator.block(size.choose(2, 3), true, size.choose(2, 7));
            generator.body = body.to_string();
            body
        }
        'o' => generator.results(),
        _ if size == Size::Small && generator.random.u8(..4) > 0 => Node::text(""),
        _ => generator.statement_from(&["if $b { return; }\n$S"], 1, false),
    });
    (tree, x * y)
}

impl Generator {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn variables(&self) -> Vec<(Type, String)> {
        self.types.iter().flat_map(|&ty| [0, 1].map(|number| (ty, ty.variable(number)))).collect()
    }

    fn declarations(&mut self) -> Node {
        let variables = self.variables();
        let declare = |(ty, name): (Type, String)| {
            let start = self.random.usize(..64);
            let parts: Vec<_> = (0..ty.size).map(|part| format!("input[id + {}]", start + part)).collect();
            let words = format!("{}({})", Type { size: ty.size, ..WORD }.name(), parts.join(", "));
            let value = match ty.scalar {
                "bool" => format!("{}({words} % 3)", ty.name()),
                _ if ty.is_float() => {
                    format!("({}({words} % 64) - 20) * {}", ty.name(), if self.is_native { "0.3" } else { "1" })
                }
                _ => format!("{}({words})", ty.name()),
            };
            Node::expand(&format!("var {name}: {}$v;\n", ty.name()), |_| Node::text(format!(" = {value}")).or(""))
        };
        Node::list(variables.into_iter().map(declare).collect())
    }

    /// Folds the variables into the output. A small kernel leaves out those that it does not mention.
    fn results(&mut self) -> Node {
        let counts = |name: &str| self.size == Size::Large || self.body.contains(name);
        let aggregates = [
            ("own", "own[0] + own[1] * 3 + own[2] * 5 + own[3] * 7 + own[4] * 9"),
            ("record", "record.tag + record.cells[0].y + record.cells[1].x * 3 + record.cells[2].y * 5"),
        ];
        let mut words: Vec<_> = aggregates.iter().filter(|it| counts(it.0)).map(|it| it.1.to_owned()).collect();
        for (ty, name) in self.variables().into_iter().filter(|it| counts(&it.1)) {
            for part in 0..ty.size {
                let value = if ty.size == 1 { name.clone() } else { format!("{name}[{part}]") };
                words.push(match ty.scalar {
                    // Targets differ in the bits of a NaN, and wgpu in the sign of a zero.
                    _ if ty.is_float() => format!("select(1u, bitcast<u32>(f32({value})), {value} < 0 || {value} > 0)"),
                    "u64" | "i64" => format!("(u32({value}) + 3 * u32({value} >> 32))"),
                    _ => format!("u32({value})"),
                });
            }
        }
        if self.size == Size::Small {
            words = vec![words.iter().fold("lid".into(), |hash, word| format!("({hash}) * 31 + {word}"))];
        }
        let store = |(slot, word): (usize, String)| {
            Node::text(format!("output[id * OWN + {}] += {word};\n", slot % OWN_WORDS)).or("")
        };
        Node::list(words.into_iter().enumerate().map(store).collect())
    }

    fn block(&mut self, depth: u32, is_uniform: bool, most: usize) -> Node {
        Node::list((0..self.random.usize(most / 2..=most).max(1)).map(|_| self.statement(depth, is_uniform)).collect())
    }

    /// In a template, `$S` is a block that only some invocations may run, `$A` one that all run, and `$c` a loop's counter.
    fn statement(&mut self, depth: u32, is_uniform: bool) -> Node {
        let mut templates = vec![
            "$V = $T;",
            "$V = $T;",
            "$V = $T;",
            "$V = $T;",
            "own[$u % 5] ^= $u;",
            "output[id * OWN + $u % OWN] = $u;",
        ];
        templates.extend([
            "record.cells[$u % 3] = vec2($u, $u);",
            "record.tag += bump(&u32x1_0, $u);",
            "output[id * OWN + $n] += $u;",
        ]);
        templates.extend(["atomicAdd(&counters[$u % HALF], $u);", "atomicMax(&counters[HALF + $u % HALF], $u);"]);
        if !is_uniform && self.counters.last().is_some_and(|name| name.starts_with('v')) {
            templates.extend(["if $b { break; }", "if $b { continue; }", "if $b { $V = $T; break; }"]);
        }
        if depth > 0 {
            templates.extend([
                "if $b {\n$S}",
                "if $b {\n$S} else {\n$S}",
                "if lid < $n {\n$S}",
                "if id < params.y {\n$S}",
            ]);
            templates.push("switch $u % 5 { case 0, 3 {\n$S} default {\n$S} case 1 { if $b { break; }\n$S} }");
            templates.extend(["for (var $c = 0u; $c < $u % 4; $c++) {\n$S}", "for (var $c = 0u; $c < 3; $c++) {\n$S}"]);
            templates.push("for (var $c = lid; $c < params.y; $c += SIZE + 40) {\n$S}");
            // A GPU takes the first in batches, and unrolls the second whole.
            templates.push("for (var at = lid % 7; at < params.y - lid % 50; at += 3) { own[1] = own[1] * 3 + input[at * 5 + lid % 9]; }");
            templates.push("for (var a = 2u; a <= 8; a *= 2) { for (var b = a / 2; b > 0; b /= 2) { own[2] = own[2] * 5 + input[(lid ^ b) + a]; } }");
            templates.push("{ var $c = $u % 4; loop {\n$S continuing { $c++; break if $c > 3; } } }");
        }
        if is_uniform {
            let exchange = "slots[lid] = $u; workgroupBarrier(); u32x1_1 += slots[$l]; workgroupBarrier();";
            templates.extend([exchange, exchange, "pairs[SIZE - 1 - lid] = vec2($u, $u); workgroupBarrier(); own[1] += pairs[$l][$u % 2]; workgroupBarrier();"]);
            templates.push("atomicAdd(&sums[$u % 4], $u); workgroupBarrier(); u32x1_0 ^= atomicLoad(&sums[$u % 4]); workgroupBarrier();");
            templates.push("storageBarrier(); own[2] += output[(group * SIZE + $l) * OWN + $n]; storageBarrier();");
            templates.push("slots[lid] = $u; for (var s = SIZE / 2; s > 0; s /= 2) { workgroupBarrier(); if lid < s { slots[lid] += slots[lid + s]; } } own[3] ^= workgroupUniformLoad(&slots[0]);");
        }
        if is_uniform && depth > 0 {
            templates.extend([
                "if $w % 2 == 0 {\n$A}",
                "for (var $c = 0u; $c < $w % 3 + 1; $c++) {\n$A}",
                "for (var $c = 0u; $c < 2; $c++) {\n$A}",
            ]);
        }
        self.statement_from(&templates, depth, is_uniform)
    }

    fn statement_from(&mut self, templates: &[&str], depth: u32, is_uniform: bool) -> Node {
        let template = format!("{}\n", self.pick(templates)).replace("HALF", &(COUNTERS / 2).to_string());
        let ty = self.pick(&self.types.clone());
        // The name says whether an invocation may leave the loop alone.
        let counter = format!("{}{}", if template.contains("$A") { 'u' } else { 'v' }, self.counters.len());
        let is_loop = template.contains("$c");
        let node = Node::expand(&template, |part| match part {
            'S' | 'A' => {
                self.counters.extend(is_loop.then(|| counter.clone()));
                let block = self.block(depth - 1, is_uniform && part == 'A', self.size.choose(2, 3));
                self.counters.truncate(self.counters.len() - usize::from(is_loop));
                block
            }
            'c' => Node::text(&counter),
            'V' => Node::text(ty.variable(self.random.usize(..2))),
            'w' => self.expression_from(UNIFORMS, WORD, 0),
            'l' => self.expression_from(
                &["(lid + $n) % SIZE", "SIZE - 1 - lid", "lid / 2", "$u % SIZE", "(lid ^ 1) % SIZE", "0"],
                WORD,
                1,
            ),
            _ => self.operand(part, ty, self.size.choose(2, 3)),
        });
        node.or("")
    }

    fn operand(&mut self, part: char, ty: Type, depth: u32) -> Node {
        let sized = |scalar| Type { scalar, ..ty };
        match part {
            'K' if self.random.bool() => Node::text(self.literal(ty)),
            'T' | 'K' => self.expression(ty, depth),
            't' => Node::text(ty.name()),
            's' => Node::text(sized("u32").name()),
            'B' => self.expression(sized("bool"), depth),
            'U' => self.expression(sized("u32"), depth),
            'b' => self.expression(TRUTH, depth),
            'u' => self.expression(WORD, depth),
            'O' => {
                let other = self.pick(&self.types.clone());
                self.expression(sized(other.scalar), depth)
            }
            'i' if self.is_native && self.random.u8(..6) == 0 => self.expression_from(WILD_INDICES, WORD, depth),
            'i' => match self.counters.last().cloned().filter(|_| self.random.bool()) {
                Some(counter) => self.expression_from(
                    &[&counter, &format!("id + {counter}"), &format!("lid * 3 + {counter}")],
                    WORD,
                    0,
                ),
                None => self.expression_from(INDICES, WORD, depth),
            },
            _ => Node::text(format!("{}u", self.random.u32(..6))),
        }
    }

    /// Never zero, since it may be a divisor.
    fn literal(&mut self, ty: Type) -> String {
        let value = match ty.scalar {
            "bool" => "true",
            _ if ty.is_float() => self.pick(&["1", "2", "-3", if self.is_native { "0.1" } else { "4" }]),
            "u32" | "u64" => self.pick(&["1", "2", "3", "7", "8", "255", "0x80000000", "0xffffffff"]),
            _ => self.pick(&["1", "2", "-3", "8", "-16", "1000", "2147483647"]),
        };
        format!("{}({value})", ty.name())
    }

    /// A value of the type that is not constant.
    fn leaf(&mut self, ty: Type, number: usize) -> String {
        let alike = self
            .types
            .iter()
            .find(|other| other.scalar == ty.scalar && (other.size == ty.size || !self.types.contains(&ty)));
        match alike {
            Some(other) if other.size == ty.size => other.variable(number),
            Some(other) => {
                format!("{}({}{})", ty.name(), other.variable(number), if other.size > 1 { ".y" } else { "" })
            }
            None => format!("{}({}({} % 9))", ty.name(), ty.scalar, WORD.variable(number)),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Node {
        if depth == 0 || self.random.u8(..4) == 0 {
            let number = self.random.usize(..2);
            let counter = self.counters.last().filter(|_| ty == WORD && number == 1).cloned();
            return Node::text(counter.unwrap_or_else(|| self.leaf(ty, number)));
        }
        let (is_word, is_single) = (matches!(ty.scalar, "u32" | "i32"), ty.scalar == "f32");
        let families = [
            (true, ANY),
            (ty.scalar == "bool", TRUTHS),
            (ty.scalar != "bool", NUMBERS),
            (ty.scalar != "bool" && !ty.is_float(), INTEGERS),
            (is_word, WORDS),
            (ty == WORD, SCALAR_WORDS),
            (ty.is_float(), FLOATS),
            (ty.is_float() && self.is_native, INEXACT),
            (is_single && self.is_native, SINGLES),
            (is_single && ty.size == 2 && self.is_native, PLANAR),
            ((is_word || is_single) && self.has_subgroups, SUBGROUP),
            (
                ty == TRUTH,
                &["($T && $T)", "($T || $T)", "(id < params.y)", "(lid < $n)", "(lid % 3 == 1)", "(params.x > group)"],
            ),
            (ty.size == 2, &["$T.yx"]),
        ];
        let templates: Vec<_> =
            families.into_iter().filter(|family| family.0).flat_map(|family| family.1).copied().collect();
        let node = match self.pick(&self.types.clone()) {
            other if ty.scalar == "bool" && other.scalar != "bool" && self.random.bool() => self.expression_from(
                &["($T < $K)", "($T >= $T)", "($T == $T)"],
                Type { size: ty.size, ..other },
                depth - 1,
            ),
            _ => self.expression_from(&templates, ty, depth - 1),
        };
        // Small whole numbers are exact in every operation here, fused or not.
        let bounded = if ty.is_float() && !self.is_native {
            format!("clamp($e, {0}(-999), {0}(999))", ty.name())
        } else {
            "$e".into()
        };
        Node::expand(&bounded, |_| node.clone()).or(self.leaf(ty, 0))
    }

    fn expression_from(&mut self, templates: &[&str], ty: Type, depth: u32) -> Node {
        Node::expand(self.pick(templates), |part| self.operand(part, ty, depth))
    }
}
