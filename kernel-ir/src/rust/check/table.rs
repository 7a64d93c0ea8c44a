//! Type variables and unification.

use crate::rust::ty::Ty;

/// The most nodes in one type. Without a limit, each `let` could double the size.
const MAX_TYPE_SIZE: usize = 500;

/// What a variable may become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Any,
    Integer,
    Float,
    /// A generic parameter of the function. It is bound from the start, and only marks where a type came from.
    Parameter,
}

#[derive(Default)]
pub(in crate::rust) struct Table {
    variables: Vec<(Class, Option<Ty>)>,
    /// The variables in the order in which they were bound.
    trail: Vec<usize>,
}

/// A state of a [`Table`] to go back to.
#[derive(Clone, Copy)]
pub(super) struct Snapshot {
    variables: usize,
    trail: usize,
}

impl Table {
    pub(super) fn fresh(&mut self, class: Class) -> Ty {
        self.variables.push((class, None));
        Ty::Var(self.variables.len() - 1)
    }

    pub(super) fn parameter(&mut self, argument: Ty) -> Ty {
        self.variables.push((Class::Parameter, Some(argument)));
        Ty::Var(self.variables.len() - 1)
    }

    /// Whether rustc would know the type only as a generic parameter.
    pub(super) fn is_parameter(&self, ty: &Ty) -> bool {
        let Ty::Var(variable) = ty else { return false };
        let (class, value) = &self.variables[*variable];
        *class == Class::Parameter || value.as_ref().is_some_and(|value| self.is_parameter(value))
    }

    /// The type with its outermost constructor, if that is known.
    pub(super) fn shallow<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        while let Ty::Var(variable) = ty
            && let Some(value) = &self.variables[*variable].1
        {
            ty = value;
        }
        ty
    }

    /// The class of a type that is not known yet.
    pub(super) fn class(&self, ty: &Ty) -> Option<Class> {
        if let Ty::Var(variable) = self.shallow(ty) { Some(self.variables[*variable].0) } else { None }
    }

    pub(in crate::rust) fn resolve(&self, ty: &Ty) -> Ty {
        match self.shallow(ty) {
            Ty::Of(head, args) if !args.iter().all(Ty::is_concrete) => {
                Ty::Of(head.clone(), args.iter().map(|arg| self.resolve(arg)).collect())
            }
            ty => ty.clone(),
        }
    }

    /// The type for a message.
    pub(super) fn show(&self, ty: &Ty) -> Ty {
        match (self.shallow(ty), self.class(ty)) {
            (Ty::Of(head, args), _) => Ty::Of(head.clone(), args.iter().map(|arg| self.show(arg)).collect()),
            (_, Some(Class::Integer)) => Ty::INTEGER,
            (_, Some(Class::Float)) => Ty::FLOAT,
            (ty, _) => ty.clone(),
        }
    }

    /// Makes two types the same, or changes nothing.
    pub(super) fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let before = self.snapshot();
        let unified = self.unify_parts(a, b);
        if !unified {
            self.roll_back(before);
        }
        unified
    }

    fn unify_parts(&mut self, a: &Ty, b: &Ty) -> bool {
        match (self.shallow(a).clone(), self.shallow(b).clone()) {
            (Ty::Var(left), Ty::Var(right)) if left == right => true,
            (Ty::Var(left), Ty::Var(right)) => self.bind(right, a) || self.bind(left, b),
            (Ty::Var(variable), _) => self.bind(variable, b),
            (_, Ty::Var(variable)) => self.bind(variable, a),
            (Ty::Of(left, lefts), Ty::Of(right, rights)) => {
                left == right
                    && lefts.len() == rights.len()
                    && (0..lefts.len()).all(|i| self.unify_parts(&lefts[i], &rights[i]))
            }
            (left, right) => left == right,
        }
    }

    fn bind(&mut self, variable: usize, ty: &Ty) -> bool {
        let class = self.variables[variable].0;
        let fits = match (class, self.shallow(ty)) {
            (Class::Integer, Ty::Prim(prim)) => prim.is_int(),
            (Class::Float, Ty::Prim(prim)) => prim.is_float(),
            (Class::Integer | Class::Float, _) => self.class(ty) == Some(class),
            _ => self.is_small(ty, Some(variable), &mut { MAX_TYPE_SIZE }),
        };
        if fits {
            // Chains stay short, except that one through a parameter must keep its mark.
            let value = if self.is_parameter(ty) { ty } else { self.shallow(ty) };
            self.variables[variable].1 = Some(value.clone());
            self.trail.push(variable);
        }
        fits
    }

    pub(super) fn is_too_large(&self, ty: &Ty) -> bool {
        !self.is_small(ty, None, &mut { MAX_TYPE_SIZE })
    }

    /// Whether the type has at most `budget` nodes, of which none is the variable `without`.
    fn is_small(&self, ty: &Ty, without: Option<usize>, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        match self.shallow(ty) {
            Ty::Var(variable) => Some(*variable) != without,
            Ty::Of(_, args) => args.iter().all(|arg| self.is_small(arg, without, budget)),
            _ => true,
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot { variables: self.variables.len(), trail: self.trail.len() }
    }

    pub(super) fn roll_back(&mut self, to: Snapshot) {
        for variable in self.trail.drain(to.trail..) {
            self.variables[variable].1 = None;
        }
        self.variables.truncate(to.variables);
    }

    /// Gives each number of unknown type the type that `default` names for its class.
    pub(super) fn settle_numbers(&mut self, default: impl Fn(Class) -> Option<Ty>) {
        for (class, value) in self.variables.iter_mut().filter(|(_, value)| value.is_none()) {
            *value = default(*class);
        }
    }
}
