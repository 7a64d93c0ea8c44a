//! What kernels know of `std` and of `kernel_rt::prelude`.
//!
//! The files beside this one are not modules of this crate: the front end compiles them along with the kernel. They
//! are Rust with these liberties:
//!
//! - All items share one scope. [`EXPORTS`] says which module shows which to users, and only `pub` members are shown.
//! - Any type may have an `impl`, also a bare parameter. A bound names a class of types (`Int`, `Signed`, `Unsigned`,
//!   `Float`, `Half`, `Number`, `Lane`, `Prim`, `Compound`), or something that a struct derives.
//! - A function with no body is an intrinsic, which `lower` knows by its name.
//! - In `each!(...)`, a variable that is a vector stands for each of its components in turn.
//!
//! Build scripts run unoptimised, where syn is slow. So the text is only split into members once, and each is parsed
//! when a kernel first names it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

use kernel_source::{Diagnostic, Language, Lexer, Span, Token, TokenKind};
use rustc_hash::FxHashMap;

use super::collect::Collector;
use super::items::{Def, Owner};
use super::paths::{Namespace, Res, TraitId, with_near_miss};
use super::program::{Program, ScopeId};
use super::ty::{Head, Prim};

const SOURCES: [&str; 11] = [
    include_str!("actors.rs"),
    include_str!("core.rs"),
    include_str!("floats.rs"),
    include_str!("graphics.rs"),
    include_str!("integers.rs"),
    include_str!("iterators.rs"),
    include_str!("matrices.rs"),
    include_str!("slices.rs"),
    include_str!("threads.rs"),
    include_str!("vector_operators.rs"),
    include_str!("vectors.rs"),
];

/// Stands for the names that need no `use`.
pub(super) const EVERYWHERE: &str = "";

const PRELUDE: &str = "kernel_rt::prelude";

/// Each module's names. `a=b` shows the item `b` as `a`, and `a:` is a trait.
const EXPORTS: [(&str, &str); 19] = [
    (
        EVERYWHERE,
        "Option Some None Result Ok Err drop size_of Clone: Copy: Default: Eq: From: Into: IntoIterator: Iterator: \
         Ord: PartialEq: PartialOrd: Send: Sized: Sync: TryFrom: TryInto: bool u8 u16 u32 u64 usize i8 i16 i32 i64 \
         isize f32 f64",
    ),
    (
        PRELUDE,
        "kernel: Thread Shared Ballot AtomicU32 AtomicI32 AtomicU64 AtomicI64 AtomicF32 Ordering=AtomicOrdering \
         Relaxed f16 bf16 Rsqrt: Lane: Vec2 Vec3 Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 BVec2 \
         BVec3 BVec4 vec2 vec3 vec4 dvec2 dvec3 dvec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 Mat2 Mat3 Mat4 Mat2x3 \
         Mat2x4 Mat3x2 Mat3x4 Mat4x2 Mat4x3 vertex: fragment: Vertex Fragment In Flat NoPerspective Depth Sampler Texture \
         StorageTexture Rgba8Unorm Rgba16Float Rgba32Float R32Float Scope Actor Broadcast Delivery Envelope",
    ),
    ("kernel_rt", "f16 bf16"),
    ("std", "f32 f64 u8 u16 u32 u64 usize i8 i16 i32 i64 isize"),
    ("std::clone", "Clone:"),
    ("std::cmp", "min max Ordering Eq: Ord: PartialEq: PartialOrd:"),
    ("std::convert", "From: Into: TryFrom: TryInto:"),
    ("std::default", "Default:"),
    ("std::fmt", "Debug: Display: Formatter: Result:"),
    ("std::hash", "Hash: Hasher:"),
    ("std::hint", "spin_loop"),
    ("std::iter", "zip Iterator: IntoIterator:"),
    ("std::marker", "Copy: PhantomData"),
    ("std::mem", "swap replace take size_of"),
    (
        "std::ops",
        "Range RangeInclusive RangeFrom RangeTo RangeToInclusive RangeFull Add: Sub: Mul: Div: Rem: Neg: Not: BitAnd: \
         BitOr: BitXor: Shl: Shr: AddAssign: SubAssign: MulAssign: DivAssign: RemAssign: BitAndAssign: BitOrAssign: \
         BitXorAssign: ShlAssign: ShrAssign: Index: IndexMut: Deref: DerefMut: Drop:",
    ),
    ("std::option", "Option"),
    ("std::result", "Result"),
    ("std::sync", ""),
    ("std::sync::atomic", "AtomicU32 AtomicI32 AtomicU64 AtomicI64 Ordering=AtomicOrdering"),
];

/// The library's text, in pieces.
#[derive(Default)]
struct Index {
    items: FxHashMap<&'static str, &'static str>,
    /// The header of each `impl` block.
    impls: Vec<&'static str>,
    members: FxHashMap<&'static str, Vec<Member>>,
}

struct Member {
    owner: usize,
    public: bool,
    text: &'static str,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for source in SOURCES {
        index.add(source);
    }
    index
});

static EXPORTED: LazyLock<FxHashMap<(&str, &str), &str>> = LazyLock::new(|| {
    let entries = EXPORTS.iter().flat_map(|(module, names)| names.split_whitespace().map(move |name| (*module, name)));
    let entry = |(module, name): (&'static str, &'static str)| match name.split_once('=') {
        Some((shown, item)) => ((module, shown), item),
        None => ((module, name.trim_end_matches(':')), name),
    };
    entries.map(entry).collect()
});

impl Index {
    fn add(&mut self, source: &'static str) {
        let mut owner = None;
        let mut piece: Vec<Token<'static>> = Vec::new();
        let mut depth = 0;
        for token in Lexer::new(source, Language::Rust) {
            match token.text.as_bytes()[0] {
                b'{' if depth == 0 && piece[0].text == "impl" => {
                    owner = Some(self.impls.len());
                    self.impls.push(&source[piece[0].start..token.start]);
                    piece.clear();
                    continue;
                }
                b'}' if depth == 0 => owner = None,
                b'{' | b'(' | b'[' => depth += 1,
                b'}' | b')' | b']' => depth -= 1,
                _ if depth == 0 && token.kind != TokenKind::Doc => piece.push(token),
                _ => {}
            }
            // A constant may go on after a brace.
            let ends = token.text == ";" || (token.text == "}" && piece.first().is_some_and(|_| !is_const(&piece)));
            if depth == 0 && ends {
                self.add_piece(source, &piece, token.end(), owner);
                piece.clear();
            }
        }
    }

    fn add_piece(&mut self, source: &'static str, piece: &[Token<'static>], end: usize, owner: Option<usize>) {
        let keyword = piece.iter().position(|token| matches!(token.text, "fn" | "const" | "type" | "struct" | "enum"));
        let keyword = keyword.expect("the library has only these kinds of item");
        let name = piece[keyword + 1].text;
        match owner {
            Some(owner) => {
                let member = Member { owner, public: keyword > 0, text: &source[piece[keyword].start..end] };
                self.members.entry(name).or_default().push(member);
            }
            None => drop(self.items.insert(name, &source[piece[0].start..end])),
        }
    }
}

fn is_const(piece: &[Token<'_>]) -> bool {
    piece.iter().take(2).any(|token| token.text == "const")
}

/// The parts of the library that one program has parsed.
#[derive(Default)]
pub(super) struct Library {
    parsed: RefCell<Vec<&'static str>>,
    owners: RefCell<FxHashMap<usize, Owner>>,
    members: RefCell<FxHashMap<&'static str, Rc<[Def]>>>,
}

impl Library {
    /// What a name means inside the library.
    pub(super) fn item(&self, program: &Program<'_>, name: &str, namespace: Namespace) -> Option<Res> {
        let variant_of = |ty| Some(Res::Member(Rc::new(self.item(program, ty, Namespace::Types)?), name.into()));
        match (name, namespace) {
            ("Some" | "None", Namespace::Values) => return variant_of("Option"),
            ("Ok" | "Err", Namespace::Values) => return variant_of("Result"),
            ("Relaxed", Namespace::Values) => return variant_of("AtomicOrdering"),
            ("Vector", Namespace::Types) => return Some(Res::Builtin(Head::Vector, 2)),
            ("Atomic", Namespace::Types) => return Some(Res::Builtin(Head::Atomic, 1)),
            ("Shared", Namespace::Types) => return Some(Res::Builtin(Head::Shared, 1)),
            ("Text", Namespace::Types) => return Some(Res::Builtin(Head::Text, 0)),
            _ => {}
        }
        if let Some(prim) = Prim::named(name) {
            return (namespace == Namespace::Types).then_some(Res::Prim(prim));
        }
        let (&name, text) = INDEX.items.get_key_value(name)?;
        if !self.parsed.borrow().contains(&name) {
            self.parsed.borrow_mut().push(name);
            let collector = Collector::new(program, ScopeId::LIBRARY);
            if text.starts_with("fn") {
                collector.declare(parse_member(&collector, text, true, None)).expect("names in the library differ");
            } else {
                collector.collect([syn::parse_str(text).expect("the library parses")]);
            }
        }
        program.scope(ScopeId::LIBRARY, |scope| scope.names.get(&(namespace, name.to_owned())).cloned())
    }

    /// What one of the library's modules shows under a name.
    pub(super) fn export(&self, program: &Program<'_>, module: &str, name: &str, namespace: Namespace) -> Option<Res> {
        if let Some(float) = module.strip_suffix("::consts") {
            let holder =
                self.item(program, if float == "f32" { "F32Consts" } else { "F64Consts" }, Namespace::Types)?;
            let is_held = |member: &Member| INDEX.impls[member.owner].contains("Consts");
            let exists = INDEX.members.get(name).is_some_and(|members| members.iter().any(is_held));
            return (exists && namespace == Namespace::Values).then(|| Res::Member(Rc::new(holder), name.into()));
        }
        match EXPORTED.get(&(module, name)) {
            Some(item) if item.ends_with(':') => (namespace == Namespace::Types)
                .then(|| Res::Trait(TraitId { scope: ScopeId::LIBRARY, name: name.into() })),
            Some(item) => self.item(program, item, namespace),
            None if namespace == Namespace::Values => None,
            None => {
                let path = match (module, name) {
                    (EVERYWHERE, "core") => "std".to_owned(),
                    (EVERYWHERE, _) => name.to_owned(),
                    _ => format!("{module}::{name}"),
                };
                EXPORTS.iter().any(|(module, _)| *module == path).then_some(Res::Library(path))
            }
        }
    }

    /// The members of the library's `impl` blocks that have this name.
    pub(super) fn members(&self, program: &Program<'_>, name: &str) -> Rc<[Def]> {
        let Some((&name, members)) = INDEX.members.get_key_value(name) else { return Rc::new([]) };
        let collector = Collector::new(program, ScopeId::LIBRARY);
        let parse = |member: &Member| {
            let mut owners = self.owners.borrow_mut();
            let owner = owners.entry(member.owner).or_insert_with(|| {
                let header = format!("{} {{}}", INDEX.impls[member.owner]);
                collector.owner(&syn::parse_str(&header).expect("the library parses"))
            });
            parse_member(&collector, member.text, member.public || owner.trait_path.is_some(), Some(owner))
        };
        Rc::clone(self.members.borrow_mut().entry(name).or_insert_with(|| members.iter().map(parse).collect()))
    }
}

fn parse_member(collector: &Collector<'_>, text: &str, public: bool, owner: Option<&Owner>) -> Def {
    let member = syn::parse_str(text).unwrap_or_else(|error| panic!("the library parses: {error} in {text}"));
    collector.trait_member(member, public, owner).ok().flatten().expect("the library keeps to the subset")
}

pub(super) fn member_names() -> impl Iterator<Item = &'static str> {
    INDEX.members.keys().copied()
}

pub(super) fn prelude_names() -> impl Iterator<Item = &'static str> {
    names_of(EVERYWHERE).chain(names_of(PRELUDE))
}

fn names_of(wanted: &str) -> impl Iterator<Item = &'static str> {
    EXPORTED.keys().filter(move |(module, _)| *module == wanted).map(|(_, name)| *name)
}

pub(super) fn is_crate(name: &str) -> bool {
    matches!(name, "std" | "core" | "kernel_rt")
}

/// The error for a well-known name that is not in reach.
pub(super) fn explain_missing(name: &str, span: Span) -> Option<Diagnostic> {
    let (message, help) = match name {
        "Vec" | "VecDeque" | "Box" | "Rc" | "Arc" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" | "BinaryHeap"
        | "alloc" | "collections" | "boxed" | "vec" => (
            format!("kernels have no heap, so no `{name}`"),
            "use an array such as `[f32; 16]`, or take a slice of a buffer as a parameter".into(),
        ),
        "String" | "str" | "char" => {
            (format!("kernels have no text, so no `{name}`"), "use bytes: `u8` and `b'a'`".into())
        }
        "u128" | "i128" | "f128" => (format!("kernels have no `{name}`"), "the widest numbers have 64 bits".into()),
        "Mutex" | "RwLock" | "Cell" | "RefCell" | "cell" | "thread" => (
            format!("kernels have no `{name}`"),
            "invocations share data through atomics, `Shared` and `t.barrier()`".into(),
        ),
        "barrier" => ("cannot find `barrier` here".into(), "it is a method of `Thread`: write `t.barrier()`".into()),
        "glam" | "half" => (
            format!("a kernel cannot use the crate `{name}`"),
            "`kernel_rt::prelude` has types of the same names".into(),
        ),
        _ => {
            let (module, _) = EXPORTS[1..].iter().find(|(module, _)| EXPORTED.contains_key(&(*module, name)))?;
            let item = if *module == PRELUDE { "*" } else { name };
            (format!("cannot find `{name}` here"), format!("add `use {module}::{item};`"))
        }
    };
    Some(Diagnostic::error(span, message).help(help))
}

pub(super) fn not_exported(module: &str, name: &str, span: Span) -> Diagnostic {
    explain_missing(name, span).unwrap_or_else(|| {
        let error = Diagnostic::error(span, format!("kernels cannot use `{module}::{name}`"));
        with_near_miss(error, name, names_of(module).map(str::to_owned).collect())
    })
}
