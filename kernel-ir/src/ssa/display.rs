//! The text form of a kernel.

use std::fmt::{Display, Formatter, Result};

use super::{Access, Atomic, Kernel, MemoryId, Op, Space, Statement, Type, Value, constant};

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "v{}", self.0)
    }
}

impl Display for MemoryId {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "m{}", self.0)
    }
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter) -> Result {
        writeln!(out, "kernel {:?}", self.workgroup_size)?;
        for memory in self.used_memories(&self.body) {
            let space = match &self[memory].space {
                Space::Table(_) => "Table".to_owned(),
                space => format!("{space:?}"),
            };
            writeln!(out, "{memory}: {space}, {} bytes", self[memory].bytes)?;
        }
        self.write_block(out, &self.body, 0)
    }
}

impl Kernel {
    fn write_block(&self, out: &mut Formatter, block: &[Statement], indent: usize) -> Result {
        let pad = " ".repeat(indent);
        for statement in block {
            write!(out, "{pad}")?;
            if !statement.results().is_empty() {
                write!(out, "{} = ", self.list(statement.results()))?;
            }
            match statement {
                Statement::Let(value) => writeln!(out, "{:?} {}", self[*value].ty, self.operation(*value))?,
                Statement::Store(access, value) => writeln!(out, "Store {}, {}", self.cell(access), self.name(*value))?,
                Statement::Check(ok, site) => writeln!(out, "Check {}, site {site}", self.name(*ok))?,
                Statement::Fence(_) | Statement::Signal(_) => writeln!(out, "{statement:?}")?,
                Statement::Barrier(scope) => writeln!(out, "Barrier {scope:?}")?,
                Statement::Exit(when, values) => writeln!(out, "Exit [{}] if {}", self.list(values), self.name(*when))?,
                Statement::If(choice) => {
                    writeln!(out, "If {} {{", self.name(choice.condition))?;
                    for (arm, end) in choice.arms.iter().zip([" else {", ""]) {
                        self.write_block(out, &arm.block, indent + 2)?;
                        writeln!(out, "{pad}}} [{}]{end}", self.list(&arm.yields))?;
                    }
                }
                Statement::Loop(repeat) => {
                    let carried = repeat.carried.iter();
                    let first: Vec<_> =
                        carried.map(|it| format!("{} = {}", it.parameter, self.name(it.first))).collect();
                    let next: Vec<_> = repeat.carried.iter().map(|it| it.next).collect();
                    writeln!(out, "Loop [{}] {{", first.join(", "))?;
                    self.write_block(out, &repeat.body, indent + 2)?;
                    writeln!(out, "{pad}}} [{}]", self.list(&next))?;
                }
            }
        }
        Ok(())
    }

    fn name(&self, value: Value) -> String {
        match (self[value].op, self[value].ty) {
            (Op::Constant(bits), Type::Bool) => (bits == 1).to_string(),
            (Op::Constant(bits), Type::I32) => (bits as i32).to_string(),
            (Op::Constant(bits), Type::I64) => (bits as i64).to_string(),
            (Op::Constant(bits), ty) => format!("{:?}", constant::float(ty, bits)),
            (Op::Undefined, _) => "undefined".to_owned(),
            (Op::Builtin(builtin), _) => format!("{builtin:?}"),
            (Op::Length(memory), _) => format!("Length({memory})"),
            (Op::Field(memory, _, index), _) => format!("{memory}.{index}"),
            _ => value.to_string(),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn cell(&self, access: &Access) -> String {
        let guard = if self.is_true(access.guard) { String::new() } else { format!(" if {}", self.name(access.guard)) };
        format!("{}[{}{guard}]", access.memory, self.name(access.index))
    }

    fn operation(&self, value: Value) -> String {
        match self[value].op {
            Op::Unary(op, a) => format!("{op:?} {}", self.name(a)),
            Op::Binary(op, a, b) => format!("{op:?} {}", self.list(&[a, b])),
            Op::Select(a, b, c) => format!("Select {}", self.list(&[a, b, c])),
            Op::MulAdd(_, a, b, c) => format!("MulAdd {}", self.list(&[a, b, c])),
            Op::Load(access) => format!("Load {}", self.cell(&access)),
            Op::Atomic(atomic, access) => {
                let (name, operands) = match atomic {
                    Atomic::Load => ("Load".to_owned(), vec![]),
                    Atomic::Exchange(a) => ("Exchange".to_owned(), vec![a]),
                    Atomic::Update(op, a) => (format!("{op:?}"), vec![a]),
                    Atomic::CompareExchange(a, b) => ("CompareExchange".to_owned(), vec![a, b]),
                };
                format!("Atomic{name} {} [{}]", self.cell(&access), self.list(&operands))
            }
            _ => self.name(value),
        }
    }
}
