//! Rust's types, as far as kernels have them.

use std::fmt;
use std::rc::Rc;

use super::items::Adt;
use super::program::ScopeId;

/// A number or a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Prim {
    Bool,
    U8,
    U16,
    U32,
    Usize,
    U64,
    I8,
    I16,
    I32,
    Isize,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Prim {
    const NAMES: [(Self, &str); 15] = [
        (Self::Bool, "bool"),
        (Self::U8, "u8"),
        (Self::U16, "u16"),
        (Self::U32, "u32"),
        (Self::Usize, "usize"),
        (Self::U64, "u64"),
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::Isize, "isize"),
        (Self::I64, "i64"),
        (Self::F16, "f16"),
        (Self::Bf16, "bf16"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(prim, _)| *prim)
    }

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::U32 | Self::Usize | Self::I32 | Self::Isize | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub(super) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::Usize | Self::U64)
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::Isize | Self::I64)
    }

    pub(super) fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// `f32` or `f64`.
    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// `f16` or `bf16`. To rustc these are structs, and all their arithmetic is in the library.
    pub(super) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// Whether it takes one or two bytes in a buffer, and a whole word everywhere else.
    pub(super) fn is_narrow(self) -> bool {
        matches!(self.bits(), 8 | 16)
    }

    /// The least and the greatest value of an integer or a `bool`.
    pub(super) fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

/// A type, or the argument of a const generic.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Ty {
    /// A variable of the inference table of one body.
    Var(usize),
    Prim(Prim),
    Const(i128),
    Of(Head, Rc<[Ty]>),
}

/// A type constructor, with the arguments that it takes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Never,
    /// A string literal, which only some of the library's functions take.
    Text,
    /// The elements.
    Tuple,
    /// The element and the length.
    Array,
    /// The element.
    Slice,
    /// The target.
    Ref,
    /// The target.
    RefMut,
    /// The component and their number. A matrix is a vector of columns.
    Vector,
    /// The number.
    Atomic,
    /// The content.
    Shared,
    /// The generic arguments.
    Adt(Adt),
}

impl Ty {
    pub(super) const BOOL: Self = Self::Prim(Prim::Bool);
    pub(super) const USIZE: Self = Self::Prim(Prim::Usize);

    pub(super) fn of<const N: usize>(head: Head, args: [Self; N]) -> Self {
        Self::Of(head, Rc::new(args))
    }

    pub(super) fn unit() -> Self {
        Self::of(Head::Tuple, [])
    }

    pub(super) fn never() -> Self {
        Self::of(Head::Never, [])
    }

    pub(super) fn reference(mutable: bool, target: Self) -> Self {
        Self::of(if mutable { Head::RefMut } else { Head::Ref }, [target])
    }

    pub(super) fn is_never(&self) -> bool {
        matches!(self, Self::Of(Head::Never, _))
    }

    /// What a reference points to.
    pub(super) fn target(&self) -> Option<&Self> {
        match self {
            Self::Of(Head::Ref | Head::RefMut, args) => Some(&args[0]),
            _ => None,
        }
    }

    /// The element of an array, slice or vector.
    pub(super) fn element(&self) -> Option<&Self> {
        match self {
            Self::Of(Head::Array | Head::Slice | Head::Vector, args) => Some(&args[0]),
            _ => None,
        }
    }

    /// The length of an array or vector, if it is known.
    pub(super) fn len(&self) -> Option<usize> {
        match self {
            Self::Of(Head::Array | Head::Vector, args) => match args[1] {
                Self::Const(len) => Some(len as usize),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn adt(&self) -> Option<(&Adt, &[Self])> {
        match self {
            Self::Of(Head::Adt(adt), args) => Some((adt, args)),
            _ => None,
        }
    }

    /// The name of a struct or enum of the library.
    pub(super) fn library_name(&self) -> Option<&str> {
        self.adt().filter(|(adt, _)| adt.scope == ScopeId::LIBRARY).map(|(adt, _)| &*adt.name)
    }

    pub(super) fn is_concrete(&self) -> bool {
        match self {
            Self::Var(_) => false,
            Self::Of(_, args) => args.iter().all(Self::is_concrete),
            _ => true,
        }
    }
}

/// Prints the type as a user writes it. [`Ty::INTEGER`] and [`Ty::FLOAT`] stand for numbers of unknown type.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, args) = match self {
            _ if *self == Self::INTEGER => return f.write_str("{integer}"),
            _ if *self == Self::FLOAT => return f.write_str("{float}"),
            Self::Var(_) => return f.write_str("_"),
            Self::Prim(prim) => return f.write_str(prim.name()),
            Self::Const(value) => return write!(f, "{value}"),
            Self::Of(head, args) => (head, &args[..]),
        };
        let list = args.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match (head, args) {
            (Head::Never, _) => f.write_str("!"),
            (Head::Text, _) => f.write_str("&str"),
            (Head::Tuple, [_]) => write!(f, "({list},)"),
            (Head::Tuple, _) => write!(f, "({list})"),
            (Head::Array, _) => write!(f, "[{}; {}]", args[0], args[1]),
            (Head::Slice, _) => write!(f, "[{list}]"),
            (Head::Ref, _) => write!(f, "&{list}"),
            (Head::RefMut, _) => write!(f, "&mut {list}"),
            (Head::Vector, [Self::Of(Head::Vector, column), columns]) if column[1] == *columns => {
                write!(f, "Mat{columns}")
            }
            (Head::Vector, [Self::Of(Head::Vector, column), columns]) => write!(f, "Mat{columns}x{}", column[1]),
            (Head::Vector, _) => {
                let prefixes = [(Prim::Bool, "B"), (Prim::U32, "U"), (Prim::I32, "I"), (Prim::F64, "D")];
                let prefix = prefixes.iter().find(|(prim, _)| args[0] == Self::Prim(*prim)).map_or("", |found| found.1);
                write!(f, "{prefix}Vec{}", args[1])
            }
            (Head::Atomic, _) => write!(f, "Atomic{}", list.to_uppercase()),
            (Head::Shared, _) => write!(f, "Shared<{list}>"),
            (Head::Adt(adt), []) => f.write_str(&adt.name),
            (Head::Adt(adt), _) => write!(f, "{}<{list}>", adt.name),
        }
    }
}

impl Ty {
    /// Only for printing.
    pub(super) const INTEGER: Self = Self::Var(usize::MAX);
    /// Only for printing.
    pub(super) const FLOAT: Self = Self::Var(usize::MAX - 1);
}
