//! Variables: those that the user declares `mut`, and those that carry a value out of a branch or a loop.

use std::cell::RefCell;
use std::rc::Rc;

use naga::{Expression, LocalVariable};

use super::layout::{Shape, Space};
use super::value::{Memory, MemoryKind, Place, Scalar, Step, Storage, Value, Window};
use super::{Flow, Lowerer};
use crate::rust::Result;
use crate::rust::ty::{Head, Prim, Ty};

/// A variable that holds a reference. The places that it can point into are known, and only numbers vary.
pub(in crate::rust) struct ReferenceVariable {
    target: Ty,
    /// The blocks, and the loops among them, that were open where it was declared.
    depth: usize,
    loops: usize,
    options: Vec<Rc<Target>>,
    /// The position of the current option, and the start and length of a slice.
    numbers: [Memory; 3],
    has_window: bool,
    is_read: bool,
}

/// A path into some storage, whose indices are in variables.
struct Target {
    root: Rc<Storage>,
    steps: Vec<(Step, Option<Memory>)>,
}

impl Target {
    fn fits(&self, place: &Place) -> bool {
        let same = |((own, _), other): (&(Step, _), &Step)| match (own, other) {
            (Step::Part(own), Step::Part(other)) => own == other,
            (own, other) => matches!((own, other), (Step::Element(..), Step::Element(..))),
        };
        Rc::ptr_eq(&self.root, &place.root)
            && self.steps.len() == place.steps.len()
            && self.steps.iter().zip(&place.steps).all(same)
    }
}

impl Lowerer<'_> {
    /// A place for a value that never changes. `ty` may be a type of the current body.
    pub(super) fn hold(&mut self, value: Value, ty: &Ty) -> Place {
        Place::new(Storage::Value { value, ty: self.resolve(ty), depth: self.code.depth })
    }

    /// A new variable that holds `value`.
    pub(super) fn variable_with(&mut self, name: &str, ty: &Ty, value: &Value) -> Flow<Place> {
        let place = self.variable(name, ty)?;
        self.store_in(&place.root, &[], value)?;
        Ok(place)
    }

    /// A new variable, whose value is unspecified. `ty` may be a type of the current body.
    pub(super) fn variable(&mut self, name: &str, ty: &Ty) -> Result<Place> {
        if self.is_constant {
            return Ok(Place::new(Storage::Cell(RefCell::new(Value::Absent))));
        }
        let ty = self.resolve(ty);
        self.require_small(&ty)?;
        self.storage(name, &ty).map(Place::new)
    }

    fn storage(&mut self, name: &str, ty: &Ty) -> Result<Storage> {
        self.spend(1)?;
        Ok(match self.shape(ty)? {
            Shape::Scalar(prim) => Storage::Memory(self.scalar_variable(name, prim)),
            Shape::Parts(parts) => {
                Storage::Parts(parts.iter().map(|part| self.storage(name, part).map(Rc::new)).collect::<Result<_>>()?)
            }
            Shape::Ref(target) => Storage::Reference(RefCell::new(ReferenceVariable {
                has_window: matches!(target, Ty::Of(Head::Slice, _)),
                target,
                depth: self.code.depth,
                loops: self.code.loops,
                options: Vec::new(),
                numbers: std::array::from_fn(|_| self.scalar_variable(name, Prim::Usize)),
                is_read: false,
            })),
            Shape::Array(..) | Shape::Atomic(_) => {
                let layout = self.layout(ty, Space::Local)?;
                if layout.has_atomics {
                    return Err(self.error("atomics can only be in buffers and in workgroup memory"));
                }
                Storage::Memory(Memory { expression: self.local(name, layout.naga), layout, kind: MemoryKind::Local })
            }
        })
    }

    pub(super) fn local(&mut self, name: &str, ty: naga::Handle<naga::Type>) -> naga::Handle<Expression> {
        let (variable, span) = (LocalVariable { name: Some(name.into()), ty, init: None }, self.naga_span());
        let variable = self.code.function.local_variables.append(variable, span);
        self.declare(Expression::LocalVariable(variable))
    }

    pub(super) fn scalar_variable(&mut self, name: &str, prim: Prim) -> Memory {
        let layout = Rc::new(self.scalar_layout(prim, Space::Local, false, false));
        Memory { expression: self.local(name, layout.naga), layout, kind: MemoryKind::Local }
    }

    pub(super) fn load_reference(&mut self, variable: &RefCell<ReferenceVariable>) -> Flow<Value> {
        variable.borrow_mut().is_read = true;
        let variable = variable.borrow();
        let mut options = Vec::new();
        for Target { root, steps } in variable.options.iter().map(|option| &**option) {
            let step = |(step, index): &(Step, Option<Memory>)| match (step, index) {
                (Step::Element(_, ty), Some(index)) => Ok(Step::Element(self.read(index)?.scalar()?, ty.clone())),
                _ => Ok(step.clone()),
            };
            options.push(Place {
                root: Rc::clone(root),
                steps: steps.iter().map(step).collect::<Flow<_>>()?,
                window: None,
            });
        }
        let [tag, start, len] = &variable.numbers;
        let mut place = match options.len() {
            0 => return Ok(Value::Absent),
            1 => options.remove(0),
            _ => Place::new(Storage::Choice { tag: self.read(tag)?.scalar()?, options, ty: variable.target.clone() }),
        };
        if variable.has_window {
            place.window = Some(Window { start: self.read(start)?.scalar()?, len: self.read(len)?.scalar()? });
        }
        Ok(Value::Ref(place))
    }

    pub(super) fn store_reference(&mut self, variable: &RefCell<ReferenceVariable>, place: &Place) -> Flow<()> {
        let (numbers, depth) = (variable.borrow().numbers.clone(), variable.borrow().depth);
        let place = &match &*place.root {
            Storage::Choice { tag, options, .. } => {
                let store = &mut |this: &mut Self, option: &Place| {
                    this.store_reference(variable, &Place { window: place.window, ..option.clone() })
                        .map(|()| Value::unit())
                };
                return self.choose(*tag, options, &place.steps, &Ty::unit(), store).map(drop);
            }
            // The variable outlives the block that computed this value, so it gets a copy.
            Storage::Value { value, ty, depth: made } if *made > depth && !value.is_known() => {
                Place { root: self.variable_with("copy", ty, value)?.root, ..place.clone() }
            }
            _ => place.clone(),
        };
        let (position, option) = self.option_for(&mut variable.borrow_mut(), place);
        for ((_, index), step) in option.steps.iter().zip(&place.steps) {
            index.iter().try_for_each(|index| self.write(index, &step.index().into()))?;
        }
        let whole =
            variable.borrow().target.len().map(|len| Window { start: Scalar::index(0), len: Scalar::index(len) });
        let window = place.window.or(whole).into_iter().flat_map(|window| [window.start, window.len]);
        let values = [Scalar::index(position)].into_iter().chain(window);
        numbers.iter().zip(values).try_for_each(|(number, value)| self.write(number, &value.into()))
    }

    fn option_for(&mut self, variable: &mut ReferenceVariable, place: &Place) -> (usize, Rc<Target>) {
        let gains_window = place.window.is_some() && !variable.has_window;
        let known = variable.options.iter().position(|option| option.fits(place));
        // An earlier read in the same loop did not know of this.
        if (known.is_none() || gains_window) && variable.is_read && self.code.loops > variable.loops {
            let earlier = self.code.stale.map_or(usize::MAX, |(loops, _)| loops);
            self.code.stale = Some((variable.loops.min(earlier), self.span));
        }
        variable.has_window |= gains_window;
        let position = known.unwrap_or_else(|| {
            let step = |step: &Step| {
                (step.clone(), matches!(step, Step::Element(..)).then(|| self.scalar_variable("index", Prim::Usize)))
            };
            variable
                .options
                .push(Rc::new(Target { root: Rc::clone(&place.root), steps: place.steps.iter().map(step).collect() }));
            variable.options.len() - 1
        });
        (position, Rc::clone(&variable.options[position]))
    }
}
