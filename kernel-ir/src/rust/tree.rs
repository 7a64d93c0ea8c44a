//! The typed tree of one instance of a function or constant.
//!
//! Names are resolved and nothing is implicit: dereferences, borrows and coercions are nodes, and `for`, `while` and
//! `?` are spelled out. A type may still name variables, which [`Body::resolve`] replaces.

use std::rc::Rc;

use kernel_source::Span;
use naga::BinaryOperator;

use super::check::Table;
use super::items::Def;
use super::ty::Ty;

/// One instance of a function or constant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Callee {
    pub def: Def,
    /// The generic arguments of its owner, then its own.
    pub args: Vec<Ty>,
}

/// An index into [`Body::locals`].
pub(super) type LocalId = usize;
/// An index into [`Body::callees`].
pub(super) type CallId = usize;
/// Names a loop or a labelled block within a body.
pub(super) type Label = usize;

/// What `return` leaves.
pub(super) const FUNCTION: Label = 0;

pub(super) struct Body {
    pub params: Vec<Pattern>,
    pub value: Expr,
    pub result: Ty,
    pub locals: Vec<Local>,
    /// Concrete. An operator on numbers has none.
    pub callees: Vec<Option<Callee>>,
    pub has_return: bool,
    pub types: Table,
}

impl Body {
    pub(super) fn resolve(&self, ty: &Ty) -> Ty {
        self.types.resolve(ty)
    }
}

pub(super) struct Local {
    pub name: String,
    pub ty: Ty,
    pub span: Span,
    /// Whether it may be assigned.
    pub mutable: bool,
}

pub(super) struct Expr {
    pub kind: Kind,
    pub ty: Ty,
    /// Unknown in the library.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Binary(BinaryOperator),
    Negate,
    Not,
}

pub(super) enum Kind {
    /// An integer or a `bool`.
    Int(i128),
    /// A literal, rounded once to each type.
    Float(f32, f64),
    Text(Rc<str>),
    Const(CallId),
    Call(CallId, Vec<Expr>),

    Local(LocalId),
    /// The part with this position.
    Field(Box<Expr>, usize),
    Index(Box<Expr>, Box<Expr>),
    /// A range of a slice. `bounds` checks the range against a length, and gives its start and length.
    Subslice {
        slice: Box<Expr>,
        range: Box<Expr>,
        bounds: CallId,
    },
    /// An array as a slice.
    Unsize(Box<Expr>),
    Deref(Box<Expr>),
    Borrow {
        mutable: bool,
        place: Box<Expr>,
    },

    /// A tuple or an array.
    List(Vec<Expr>),
    Repeat(Box<Expr>),
    /// A struct, vector or enum, with the position of each given part. `base` supplies the others.
    Construct {
        variant: usize,
        parts: Vec<(usize, Expr)>,
        base: Option<Box<Expr>>,
    },
    /// The library's `each!`.
    Each(Box<Expr>),
    /// The current component of a variable, inside [`Kind::Each`].
    Component(LocalId),

    Operator(Operator, CallId, Vec<Expr>),
    Compare(BinaryOperator, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Cast(Box<Expr>),

    /// The target is a place, [`Kind::Discard`], or a [`Kind::List`] of targets.
    Assign {
        target: Box<Expr>,
        value: Box<Expr>,
    },
    Discard,
    /// `place = place op value`, with the place evaluated once.
    Update {
        op: BinaryOperator,
        call: CallId,
        place: Box<Expr>,
        value: Box<Expr>,
    },

    Let {
        pattern: Box<Pattern>,
        value: Option<Box<Expr>>,
        otherwise: Option<Box<Expr>>,
    },
    /// A `let` in a condition.
    Matches(Box<Pattern>, Box<Expr>),
    /// The statements, and then the value if there is one.
    Block(Vec<Expr>, Option<Box<Expr>>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// The arms cover every value.
    Match(Box<Expr>, Vec<Arm>),
    Labelled(Label, Box<Expr>),
    /// `step` runs after the body and after `continue`.
    Loop {
        label: Label,
        body: Box<Expr>,
        step: Option<Box<Expr>>,
    },
    Break(Label, Option<Box<Expr>>),
    Continue(Label),
    /// Raises a fault with this message.
    Fail(Rc<str>),
    /// `println!`, with its arguments.
    Print(Vec<Piece>, Vec<Expr>),
}

/// Part of a format string.
pub(super) enum Piece {
    Text(String),
    /// The argument at this position, with what follows the `:`.
    Value(usize, String),
}

impl Expr {
    /// Whether it names memory, and not just a value.
    pub(super) fn is_place(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Local(_) | Field(..) | Index(..) | Subslice { .. } | Unsize(_) | Deref(_))
    }
}

pub(super) struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub value: Expr,
}

#[derive(Clone)]
pub(super) struct Pattern {
    pub kind: PatternKind,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum PatternKind {
    Any,
    Bind {
        local: LocalId,
        by_reference: bool,
        inner: Option<Box<Pattern>>,
    },
    Deref(Box<Pattern>),
    /// Some parts of a tuple, array, vector, struct or variant, by position.
    Parts {
        variant: usize,
        parts: Vec<(usize, Pattern)>,
    },
    /// The elements of a slice before and after any `..`.
    Slice {
        before: Vec<Pattern>,
        after: Option<Vec<Pattern>>,
    },
    /// Integers or `bool`s from the first to the last.
    Range(i128, i128),
    /// A value that passes each of these comparisons with a constant.
    Compare(Vec<(BinaryOperator, Rc<Expr>)>),
    Or(Vec<Pattern>),
}
