//! Blocks, `if`s and loops. A known condition narrows the invocations that run; one that depends on data masks them.

use kernel_source::Diagnostic;

use super::lanes::{Frame, Lanes};
use super::{Body, Element, Node, Operator, Result, Translator};
use crate::ssa::{Arm, If, Loop, MemoryId, Op, Statement, Type, Value, walk};

/// Up to this many turns and nodes, a loop whose turns are known is written out.
const MAX_UNROLLED_TURNS: usize = 64;
const MAX_UNROLLED_NODES: usize = 20_000;

impl Translator<'_> {
    pub(super) fn block(&mut self, block: &[Statement], mask: &Lanes) -> Result<()> {
        block.iter().try_for_each(|statement| self.statement(statement, mask))
    }

    /// Makes the source of a value that of the nodes to come.
    pub(super) fn locate(&mut self, value: Value) {
        if self.kernel[value].span.is_known() && !self.kernel[value].op.floats() {
            self.graph.span = self.kernel[value].span;
        }
    }

    fn statement(&mut self, statement: &Statement, mask: &Lanes) -> Result<()> {
        match statement {
            Statement::Let(value) => {
                self.locate(*value);
                let lanes = match self.kernel[*value].op {
                    Op::Load(access) => self.load(access, self.kernel[*value].ty),
                    Op::Atomic(atomic, access) => self.atomic(*value, atomic, access, mask),
                    _ => self.operation(*value),
                }?;
                self.set(*value, lanes);
            }
            Statement::Store(access, value) => self.store(*access, *value, mask)?,
            Statement::Check(ok, site) => self.check(*ok, *site, mask)?,
            Statement::If(choice) => self.choose(choice, mask)?,
            Statement::Loop(repeat) => {
                repeat.exits().take(1).for_each(|(condition, _)| self.locate(condition));
                if !self.sum(repeat)? && !self.unroll(repeat, mask)? {
                    self.repeat(repeat, mask)?;
                }
            }
            Statement::Barrier(_) | Statement::Fence(_) | Statement::Signal(_) | Statement::Exit(..) => {}
        }
        Ok(())
    }

    /// A graph cannot fault, so a check must be known to pass.
    pub(super) fn check(&mut self, ok: Value, site: u32, mask: &Lanes) -> Result<()> {
        let ok = self.get(ok)?;
        let failed = self.not(&ok);
        let failed = self.and(&failed, mask);
        if failed.single() == Some(0) {
            return Ok(());
        }
        let site = &self.module.declarations.fault_sites[site as usize];
        if matches!(failed, Lanes::Known(_)) {
            return Err(Diagnostic::error(site.span, format!("this launch faults: {}", site.message)));
        }
        let message = format!("a graph cannot fault, and this is not proven free of the fault: {}", site.message);
        Err(Diagnostic::error(site.span, message)
            .note("the proof does not reach into data, or into a loop that is long or has different lengths")
            .help("use `get`, which cannot fault, or allow a sum of floats to be reordered"))
    }

    fn arm(&mut self, arm: &Arm, frame: Frame, mask: &Lanes) -> Result<Vec<Lanes>> {
        self.frames.push(frame);
        let mask = self.bring(mask.clone(), self.frames.len() - 2);
        let yields = self.block(&arm.block, &mask).and_then(|()| self.get_all(&arm.yields));
        self.frames.pop();
        yields
    }

    fn choose(&mut self, choice: &If, mask: &Lanes) -> Result<()> {
        let (condition, count) = (self.get(choice.condition)?, self.count());
        let types = choice.results.iter().map(|&result| self.kernel[result].ty);
        let results = if let Some(truth) = condition.single() {
            self.arm(&choice.arms[usize::from(truth == 0)], Frame::whole(count), mask)?
        } else if let Some(truths) = condition.table(count) {
            let [taken, others] =
                [1, 0].map(|side| (0..).zip(&truths).filter(|it| *it.1 == side).map(|it| it.0).collect::<Vec<u32>>());
            let accepted = self.arm(&choice.arms[0], Frame::picking(&taken), mask)?;
            let rejected = self.arm(&choice.arms[1], Frame::picking(&others), mask)?;
            types
                .zip(accepted.iter().zip(&rejected))
                .map(|(ty, (a, b))| self.merge(ty, (a, &taken), (b, &others)))
                .collect()
        } else {
            let opposite = self.not(&condition);
            let masks = [self.and(mask, &condition), self.and(mask, &opposite)];
            let accepted = self.arm(&choice.arms[0], Frame::whole(count), &masks[0])?;
            let rejected = self.arm(&choice.arms[1], Frame::whole(count), &masks[1])?;
            types.zip(accepted.iter().zip(&rejected)).map(|(ty, (a, b))| self.select(ty, &condition, a, b)).collect()
        };
        self.set_all(&choice.results, results);
        Ok(())
    }

    /// One value from those of two sets of invocations.
    fn merge(&mut self, ty: Type, first: (&Lanes, &[u32]), second: (&Lanes, &[u32])) -> Lanes {
        let mut sources = vec![0; self.count()];
        (0..).zip(first.1.iter().chain(second.1)).for_each(|(source, &lane)| sources[lane as usize] = source);
        if let Some((a, b)) = first.0.table(first.1.len()).zip(second.0.table(second.1.len())) {
            return self.pick(&Lanes::known([a, b].concat()), &sources);
        }
        let parts = [first, second].map(|(lanes, picks)| {
            let tensor = self.tensor(lanes, ty);
            self.graph.shaped("Expand", tensor, &[picks.len()])
        });
        let pool = self.graph.concat(&parts);
        Lanes::Computed(self.graph.take(pool, &sources))
    }

    /// Writes a loop out, if all invocations are known to leave it together and soon. Says whether it did.
    fn unroll(&mut self, repeat: &Loop, mask: &Lanes) -> Result<bool> {
        let before = (
            self.graph.nodes.len(),
            self.graph.tensors.len(),
            self.memories.clone(),
            self.frames.clone(),
            self.graph.span,
        );
        if let Some(results) = self.turns(repeat, mask, before.0 + MAX_UNROLLED_NODES)? {
            self.set_all(&repeat.results, results);
            return Ok(true);
        }
        self.graph.nodes.truncate(before.0);
        self.graph.tensors.truncate(before.1);
        (self.memories, self.frames, self.graph.span) = (before.2, before.3, before.4);
        Ok(false)
    }

    fn turns(&mut self, repeat: &Loop, mask: &Lanes, most_nodes: usize) -> Result<Option<Vec<Lanes>>> {
        let column = |part: fn(&crate::ssa::Carried) -> Value| repeat.carried.iter().map(part).collect::<Vec<_>>();
        let mut carried = self.get_all(&column(|it| it.first))?;
        for _ in 0..=MAX_UNROLLED_TURNS {
            self.set_all(&column(|it| it.parameter), carried);
            for statement in &repeat.body {
                self.statement(statement, mask)?;
                let Statement::Exit(condition, values) = statement else { continue };
                match self.get(*condition)?.single() {
                    Some(0) if self.graph.nodes.len() <= most_nodes => {}
                    Some(1) => return self.get_all(values).map(Some),
                    _ => return Ok(None),
                }
            }
            carried = self.get_all(&column(|it| it.next))?;
        }
        Ok(None)
    }

    /// The memories that a loop writes, each with its type.
    fn written_in(&self, repeat: &Loop) -> Vec<(MemoryId, Type)> {
        let mut written = Vec::new();
        walk(&repeat.body, &mut |statement| {
            if let (Some((access, true)), Statement::Store(_, value) | Statement::Let(value)) =
                (self.kernel.access(statement), statement)
                && written.iter().all(|&(memory, _)| memory != access.memory)
            {
                written.push((access.memory, self.kernel[*value].ty));
            }
        });
        written
    }

    /// A `Loop` that carries who still runs, the loop's own values, the results so far, and the memories that it writes.
    fn repeat(&mut self, repeat: &Loop, mask: &Lanes) -> Result<()> {
        let (kernel, span, written) = (self.kernel, self.graph.span, self.written_in(repeat));
        let parameters: Vec<_> = repeat.carried.iter().map(|it| it.parameter).collect();
        let types: Vec<_> =
            [Type::Bool].into_iter().chain(parameters.iter().chain(&repeat.results).map(|&it| kernel[it].ty)).collect();
        let first = self.get_all(&repeat.carried.iter().map(|it| it.first).collect::<Vec<_>>())?;
        let first = [vec![mask.clone()], first, vec![Lanes::all(0); repeat.results.len()]].concat();
        let mut inputs = vec![self.graph.integer(i64::MAX), self.tensor(&Lanes::truth(true), Type::Bool)];
        inputs.extend(self.state(&first, &types, &written)?);

        let like =
            |this: &mut Self, tensor| this.graph.tensor(this.graph[tensor].element, this.graph[tensor].shape.clone());
        let received: Vec<_> = inputs.iter().map(|&input| like(self, input)).collect();
        let outer = std::mem::take(&mut self.graph.nodes);
        self.frames.push(Frame::whole(self.count()));
        self.open_loops += 1;
        let (values, memories) = received[2..].split_at(types.len());
        written.iter().zip(memories).for_each(|(&(memory, _), &content)| self.memories[memory.index()] = Some(content));
        let next = self.turn(repeat, &parameters, values.iter().map(|&it| Lanes::Computed(it)).collect())?;
        let state = self.state(&next, &types, &written)?;
        let running = self.graph.cast(state[0], Element::F32);
        let most = self.graph.add(Operator::Reduce("ReduceMax"), &[running], Element::F32, Vec::new());
        let outputs = [self.graph.cast(most, Element::Bool)].into_iter().chain(state);
        let outputs: Vec<_> =
            outputs.collect::<Vec<_>>().into_iter().map(|output| self.graph.map("Identity", &[output])).collect();
        self.open_loops -= 1;
        self.frames.pop();

        let body = Body { inputs: received, nodes: std::mem::replace(&mut self.graph.nodes, outer), outputs };
        let outputs: Vec<_> = inputs[2..].iter().map(|&input| like(self, input)).collect();
        let (values, memories) = outputs.split_at(types.len());
        self.set_all(&repeat.results, values[1 + parameters.len()..].iter().map(|&it| Lanes::Computed(it)).collect());
        written.iter().zip(memories).for_each(|(&(memory, _), &content)| self.memories[memory.index()] = Some(content));
        self.graph.nodes.push(Node { operator: Operator::Loop(Box::new(body)), inputs, outputs, span });
        Ok(())
    }

    fn state(&mut self, values: &[Lanes], types: &[Type], written: &[(MemoryId, Type)]) -> Result<Vec<super::Tensor>> {
        let values: Vec<_> = values.iter().zip(types).map(|(lanes, &ty)| Ok(self.full_tensor(lanes, ty))).collect();
        values.into_iter().chain(written.iter().map(|&(memory, ty)| self.content(memory, ty))).collect()
    }

    /// One turn of a `Loop`, from the values that it carries to the next ones.
    fn turn(&mut self, repeat: &Loop, parameters: &[Value], mut values: Vec<Lanes>) -> Result<Vec<Lanes>> {
        let (mut running, mut kept) = (values.remove(0), values.split_off(parameters.len()));
        self.set_all(parameters, values);
        for statement in &repeat.body {
            self.statement(statement, &running)?;
            let Statement::Exit(condition, given) = statement else { continue };
            for (kept, &given) in kept.iter_mut().zip(given) {
                let lanes = self.get(given)?;
                *kept = self.select(self.kernel[given].ty, &running, &lanes, kept);
            }
            let leaves = self.get(*condition)?;
            let stays = self.not(&leaves);
            running = self.and(&running, &stays);
        }
        let next = self.get_all(&repeat.carried.iter().map(|it| it.next).collect::<Vec<_>>())?;
        Ok([vec![running], next, kept].concat())
    }
}
