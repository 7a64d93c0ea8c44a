//! Statements, and what happens after a fault.
//!
//! In a kernel with no barrier, an invocation that faults returns. In any other it must still meet the barriers. So
//! it goes on with its accesses switched off and its own loops cut short, and before each decision about a barrier
//! the whole workgroup looks whether one has faulted, and if so returns.

use kernel_ir::ssa::{self, If, Loop, Op, Statement, Type, Value};
use rspirv::spirv::{MemorySemantics, Scope, StorageClass, Word};

use super::{Built, Writer};

#[derive(Clone, Copy)]
pub(super) struct Faults {
    /// Where the host reads the site.
    word: Word,
    /// If the kernel has barriers: whether this invocation has not faulted, and whether any of the workgroup has.
    flags: Option<(Word, Word)>,
}

/// The loop that an exit leaves.
#[derive(Clone, Copy)]
pub(super) struct Enclosing<'a> {
    results: &'a [Value],
    after: Word,
    has_barrier: bool,
}

impl Writer<'_> {
    pub(super) fn declare_joined(&mut self) {
        let kernel = self.kernel;
        ssa::walk(&kernel.body, &mut |statement| {
            let carried = if let Statement::Loop(repeat) = statement { &repeat.carried[..] } else { &[] };
            let values = statement.results().iter().copied().chain(carried.iter().map(|it| it.parameter));
            for value in values.filter(|&value| kernel[value].op == Op::Joined) {
                let ty = self.ty(kernel[value].ty);
                let variable = self.variable(ty);
                self.joined.insert(value, variable);
            }
        });
    }

    pub(super) fn declare_faults(&mut self, word: Word) -> Faults {
        let (truth, number) = (self.ty(Type::Bool), self.ty(Type::I32));
        let has_barrier = self.kernel.body.iter().any(Statement::has_barrier);
        Faults {
            word,
            flags: has_barrier.then(|| (self.variable(truth), self.global(StorageClass::Workgroup, number, None))),
        }
    }

    pub(super) fn start_faults(&mut self) -> Built<()> {
        let Some((alive, any)) = self.flags() else { return Ok(()) };
        let (yes, zero) = (self.constant(Type::Bool, 1), self.constant(Type::I32, 0));
        self.out.store(alive, yes, None, [])?;
        self.out.store(any, zero, None, [])?;
        self.barrier()
    }

    fn flags(&self) -> Option<(Word, Word)> {
        self.faults.and_then(|faults| faults.flags)
    }

    /// Whether this invocation has not faulted, if it could go on after that.
    pub(super) fn alive(&mut self) -> Built<Option<Word>> {
        let truth = self.ty(Type::Bool);
        self.flags().map(|(alive, _)| self.out.load(truth, None, alive, None, [])).transpose()
    }

    pub(super) fn begin(&mut self, block: Word) -> Built<()> {
        self.block = self.out.begin_block(Some(block))?;
        Ok(())
    }

    /// Goes on in a new block if `condition` has this truth, and returns the label of the other way.
    pub(super) fn only_if(&mut self, condition: Word, truth: bool) -> Built {
        let (inside, other) = (self.out.id(), self.out.id());
        let [accept, reject] = if truth { [inside, other] } else { [other, inside] };
        self.out.branch_conditional(condition, accept, reject, [])?;
        self.begin(inside).map(|()| other)
    }

    pub(super) fn go_on_at(&mut self, block: Word) -> Built<()> {
        self.out.branch(block)?;
        self.begin(block)
    }

    fn barrier(&mut self) -> Built<()> {
        let all = MemorySemantics::SEQUENTIALLY_CONSISTENT
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let (scope, all) =
            (self.constant(Type::I32, Scope::Workgroup as u64), self.constant(Type::I32, all.bits().into()));
        self.out.control_barrier(scope, scope, all)
    }

    /// Returns from all invocations of the workgroup if any has faulted.
    fn return_after_any_fault(&mut self) -> Built<()> {
        let Some((_, any)) = self.flags() else { return Ok(()) };
        let (truth, number, zero) = (self.ty(Type::Bool), self.ty(Type::I32), self.constant(Type::I32, 0));
        self.barrier()?;
        let flag = self.out.load(number, None, any, None, [])?;
        self.barrier()?;
        let is_clear = self.out.i_equal(truth, None, flag, zero)?;
        let go_on = self.only_if(is_clear, false)?;
        self.out.ret()?;
        self.begin(go_on)
    }

    fn check(&mut self, ok: Value, site: u32) -> Built<()> {
        let Some(Faults { word, flags }) = self.faults else { return Ok(()) };
        let (mut ok, truth) = (self.id(ok), self.ty(Type::Bool));
        if let Some(alive) = self.alive()? {
            let dead = self.out.logical_not(truth, None, alive)?;
            ok = self.out.logical_or(truth, None, ok, dead)?;
        }
        let after = self.only_if(ok, false)?;
        let (code, no) = (self.constant(Type::I32, u64::from(site) + 1), self.constant(Type::Bool, 0));
        self.out.store(word, code, None, [])?;
        let Some((alive, any)) = flags else { return self.out.ret().and_then(|()| self.begin(after)) };
        self.out.store(alive, no, None, [])?;
        self.out.store(any, code, None, [])?;
        self.go_on_at(after)
    }

    fn give(&mut self, joined: impl IntoIterator<Item = (Value, Value)>) -> Built<()> {
        joined.into_iter().try_for_each(|(to, from)| self.out.store(self.joined[&to], self.id(from), None, []))
    }

    fn take(&mut self, joined: impl IntoIterator<Item = Value>) -> Built<()> {
        for value in joined {
            let ty = self.ty(self.kernel[value].ty);
            self.values[value.index()] = self.out.load(ty, None, self.joined[&value], None, [])?;
        }
        Ok(())
    }

    pub(super) fn statements(&mut self, block: &[Statement], enclosing: Option<Enclosing>) -> Built<()> {
        for statement in block {
            match statement {
                Statement::Let(value) => self.define(*value)?,
                Statement::Store(access, value) => self.store(*access, *value)?,
                Statement::Check(ok, site) => self.check(*ok, *site)?,
                Statement::Barrier(_) => self.barrier()?,
                Statement::Fence(_) | Statement::Signal(_) => {
                    unreachable!("such a kernel is refused before it gets here")
                }
                Statement::If(choice) => self.choose(choice, statement.has_barrier())?,
                Statement::Loop(repeat) => self.repeat(repeat, statement.has_barrier())?,
                Statement::Exit(condition, values) => {
                    let Enclosing { results, after, has_barrier } = enclosing.expect("an exit stands in a loop");
                    if has_barrier {
                        self.return_after_any_fault()?;
                    }
                    let stay = self.only_if(self.id(*condition), true)?;
                    self.give(results.iter().copied().zip(values.iter().copied()))?;
                    self.out.branch(after)?;
                    self.begin(stay)?;
                }
            }
        }
        Ok(())
    }

    fn choose(&mut self, choice: &If, has_barrier: bool) -> Built<()> {
        if has_barrier {
            self.return_after_any_fault()?;
        }
        let after = self.out.id();
        let other = self.only_if(self.id(choice.condition), true)?;
        for (arm, next) in choice.arms.iter().zip([other, after]) {
            self.statements(&arm.block, None)?;
            self.give(choice.results.iter().copied().zip(arm.yields.iter().copied()))?;
            self.out.branch(after)?;
            self.begin(next)?;
        }
        self.take(choice.results.iter().copied())
    }

    fn repeat(&mut self, repeat: &Loop, has_barrier: bool) -> Built<()> {
        let (start, after) = (self.out.id(), self.out.id());
        self.give(repeat.carried.iter().map(|it| (it.parameter, it.first)))?;
        // A loop that is cut short must still give some values.
        for &result in repeat.results.iter().filter(|_| self.flags().is_some()).collect::<Vec<_>>() {
            let zero = self.constant(self.kernel[result].ty, 0);
            self.out.store(self.joined[&result], zero, None, [])?;
        }
        self.go_on_at(start)?;
        self.take(repeat.carried.iter().map(|it| it.parameter))?;
        self.statements(&repeat.body, Some(Enclosing { results: &repeat.results, after, has_barrier }))?;
        self.give(repeat.carried.iter().map(|it| (it.parameter, it.next)))?;
        if has_barrier && repeat.exits().next().is_none() {
            self.return_after_any_fault()?;
        }
        match self.alive()?.filter(|_| !has_barrier) {
            Some(alive) => self.out.branch_conditional(alive, start, after, [])?,
            None => self.out.branch(start)?,
        }
        self.begin(after)?;
        self.take(repeat.results.iter().copied())
    }
}
