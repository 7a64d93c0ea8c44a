//! Counted loops that only sum floats. Their turns become one more axis, and the sum a reduction or a matrix product.

use super::lanes::{Frame, Lanes};
use super::{Element, MAX_LANES, Operator, Result, Tensor, Translator};
use crate::ssa::{Access, Binary, Counter, Loop, Op, Statement, Type, Value};

/// The values of a loop's counter.
#[derive(Clone, Copy)]
struct Turns {
    first: u32,
    step: u32,
    count: usize,
}

impl Turns {
    fn at(self, turn: usize) -> u32 {
        self.first.wrapping_add(self.step.wrapping_mul(turn as u32))
    }
}

/// A load whose index is `starts + step * turn`.
struct Walk {
    content: Tensor,
    starts: Vec<u32>,
    step: u32,
}

impl Translator<'_> {
    /// Translates a loop of this kind. Says whether it is one.
    pub(super) fn sum(&mut self, repeat: &Loop) -> Result<bool> {
        let kernel = self.kernel;
        let counter = Counter::of(kernel, repeat).filter(|it| self.launch.reorder_sums && !it.inclusive);
        let Some(counter) = counter else { return Ok(false) };
        let Some(turns) = self.turns_of(counter)? else { return Ok(false) };
        let is_plain = |(position, statement): (usize, &Statement)| match statement {
            Statement::Let(value) => !matches!(kernel[*value].op, Op::Atomic(..)),
            _ => position == counter.position || matches!(statement, Statement::Check(..)),
        };
        let Statement::Exit(_, given) = &repeat.body[counter.position] else { return Ok(false) };
        let sums: Vec<_> = repeat.carried.iter().filter(|it| it.parameter != counter.carried.parameter).collect();
        let terms = sums.iter().map(|it| self.factors(it.parameter, it.next, given)).collect::<Option<Vec<_>>>();
        let places =
            given.iter().map(|&value| sums.iter().position(|it| it.parameter == value)).collect::<Option<Vec<_>>>();
        let Some((terms, places)) = terms.zip(places).filter(|_| repeat.body.iter().enumerate().all(is_plain)) else {
            return Ok(false);
        };
        let rest = repeat
            .body
            .iter()
            .filter(|it| !matches!(it, Statement::Let(value) if sums.iter().any(|sum| sum.next == *value)));
        let rest: Vec<_> = rest.cloned().collect();

        let mut totals = Vec::new();
        for (sum, factors) in sums.iter().zip(&terms) {
            let total = match self.matrix_product(&rest, counter, turns, factors)? {
                Some(product) => product,
                None if self.count() * turns.count <= MAX_LANES => self.reduction(&rest, counter, turns, factors)?,
                None => return Ok(false),
            };
            let (first, total) = (self.get(sum.first)?, Lanes::Computed(total));
            totals.push(if first.single() == Some(0) {
                total
            } else {
                self.binary(Binary::Add, Type::F32, &first, &total)
            });
        }
        self.set_all(&repeat.results, places.into_iter().map(|place| totals[place].clone()).collect());
        Ok(true)
    }

    fn turns_of(&mut self, counter: Counter) -> Result<Option<Turns>> {
        let known = self.get_all(&[counter.carried.first, counter.step, counter.bound])?;
        let [Some(first), Some(step @ 1..0x4000_0000), Some(bound @ ..0x4000_0000)] =
            [0, 1, 2].map(|at| known[at].single())
        else {
            return Ok(None);
        };
        Ok((first < bound).then(|| Turns { first, step, count: (bound - first).div_ceil(step) as usize }))
    }

    /// What each turn adds to a sum that nothing else reads, as one factor or two.
    fn factors(&self, sum: Value, next: Value, given: &[Value]) -> Option<Vec<Value>> {
        let exits = given.iter().filter(|&&value| value == sum).count() as u32;
        if self.kernel[sum].ty != Type::F32 || self.uses[sum.index()] != 1 + exits || self.uses[next.index()] != 1 {
            return None;
        }
        let term = match self.kernel[next].op {
            Op::MulAdd(_, a, b, addend) if addend == sum => return Some(vec![a, b]),
            Op::Binary(Binary::Add, a, b) if a == sum || b == sum => [a, b][usize::from(a == sum)],
            _ => return None,
        };
        Some(if let Op::Binary(Binary::Mul, a, b) = self.kernel[term].op { vec![a, b] } else { vec![term] })
    }

    fn reduction(&mut self, body: &[Statement], counter: Counter, turns: Turns, factors: &[Value]) -> Result<Tensor> {
        let (lanes, all) = (self.count(), 0..self.count() * turns.count);
        self.frames.push(Frame::picking(&all.clone().map(|at| (at / turns.count) as u32).collect::<Vec<_>>()));
        self.set(counter.carried.parameter, Lanes::known(all.map(|at| turns.at(at % turns.count)).collect()));
        self.block(body, &Lanes::truth(true))?;
        let factors = self.get_all(factors)?;
        let product = factors[1..]
            .iter()
            .fold(factors[0].clone(), |product, factor| self.binary(Binary::Mul, Type::F32, &product, factor));
        let terms = self.full_tensor(&product, Type::F32);
        self.frames.pop();
        let inputs = [self.graph.shaped("Reshape", terms, &[lanes, turns.count]), self.graph.list([1])];
        Ok(self.graph.add(Operator::Reduce("ReduceSum"), &inputs, Element::F32, vec![lanes]))
    }

    /// The sum of products of two loads, if the invocations form rows that share one load and columns that share the other.
    fn matrix_product(
        &mut self,
        body: &[Statement],
        counter: Counter,
        turns: Turns,
        factors: &[Value],
    ) -> Result<Option<Tensor>> {
        let accesses = factors
            .iter()
            .filter_map(|&factor| if let Op::Load(access) = self.kernel[factor].op { Some(access) } else { None });
        let &[a, b] = &accesses.collect::<Vec<_>>()[..] else { return Ok(None) };
        let Some([mut left, mut right]) = self.walks(body, counter, turns, [a, b])? else { return Ok(None) };
        let run = |walk: &Walk| walk.starts.iter().take_while(|&&start| start == walk.starts[0]).count();
        if run(&left) < run(&right) || run(&left) == left.starts.len() {
            std::mem::swap(&mut left, &mut right);
        }
        let (lanes, columns) = (self.count(), run(&left));
        let fits = |lane: usize| {
            left.starts[lane] == left.starts[lane - lane % columns]
                && right.starts[lane] == right.starts[lane % columns]
        };
        let rows = lanes / columns;
        if lanes % columns != 0 || !(0..lanes).all(fits) || rows.max(columns) * turns.count > MAX_LANES {
            return Ok(None);
        }
        let mut matrix = |walk: &Walk, shape: [usize; 2], place: &dyn Fn(usize, usize) -> (usize, usize)| {
            let places = (0..shape[0]).flat_map(|row| (0..shape[1]).map(move |column| place(row, column)));
            let positions: Vec<_> = places.map(|(lane, turn)| walk.starts[lane] + walk.step * turn as u32).collect();
            let flat = self.graph.take(walk.content, &positions);
            self.graph.shaped("Reshape", flat, &shape)
        };
        let inputs = [
            matrix(&left, [rows, turns.count], &|row, turn| (row * columns, turn)),
            matrix(&right, [turns.count, columns], &|turn, column| (column, turn)),
        ];
        let product = self.graph.add(Operator::Plain("MatMul"), &inputs, Element::F32, vec![rows, columns]);
        Ok(Some(self.graph.shaped("Reshape", product, &[lanes])))
    }

    /// Proves that two loads step evenly through their buffers, and that no guard or check in the loop ever fails.
    ///
    /// Their indices are linear in the counter, and each condition compares such an index with a fixed bound. So what holds
    /// in the first and the last turn holds between them.
    fn walks(
        &mut self,
        body: &[Statement],
        counter: Counter,
        turns: Turns,
        accesses: [Access; 2],
    ) -> Result<Option<[Walk; 2]>> {
        let checks = body.iter().filter_map(|it| if let Statement::Check(ok, _) = it { Some(*ok) } else { None });
        let conditions: Vec<_> = checks.chain(accesses.map(|access| access.guard)).collect();
        let degree = |value| self.degree(body, counter.carried.parameter, value, 16);
        let is_bounds_check = |&condition: &Value| {
            degree(condition) == Some(0)
                || matches!(self.kernel[condition].op, Op::Binary(Binary::Less, index, bound)
                    if accesses.iter().any(|it| it.index == index) && degree(bound) == Some(0))
        };
        if !accesses.iter().all(|it| self.kernel[it.memory].is_buffer() && degree(it.index).is_some())
            || !conditions.iter().all(is_bounds_check)
        {
            return Ok(None);
        }
        let arithmetic = body
            .iter()
            .filter(|it| matches!(it, Statement::Let(value) if degree(*value).is_some() || conditions.contains(value)));
        let (arithmetic, count, mut samples) = (arithmetic.cloned().collect::<Vec<_>>(), self.count(), Vec::new());
        for turn in [0, 1.min(turns.count - 1), turns.count - 1] {
            self.set(counter.carried.parameter, Lanes::all(turns.at(turn)));
            self.block(&arithmetic, &Lanes::truth(true))?;
            let passes = self.get_all(&conditions)?.iter().all(|truth| truth.single() == Some(1));
            let Some(indices) = self
                .get(accesses[0].index)?
                .table(count)
                .zip(self.get(accesses[1].index)?.table(count))
                .filter(|_| passes)
            else {
                return Ok(None);
            };
            samples.push(<[Vec<u32>; 2]>::from(indices));
        }
        let contents = [self.content(accesses[0].memory, Type::F32)?, self.content(accesses[1].memory, Type::F32)?];
        let [left, right] = [0, 1].map(|side| {
            let (starts, step) = (&samples[0][side], samples[1][side][0].checked_sub(samples[0][side][0])?);
            let last = |lane: usize| u64::from(starts[lane]) + u64::from(step) * (turns.count as u64 - 1);
            let is_even = |lane: usize| {
                samples[1][side][lane].wrapping_sub(starts[lane]) == step
                    && last(lane) < self.graph.len(contents[side]) as u64
            };
            (0..count).all(is_even).then(|| Walk { content: contents[side], starts: starts.clone(), step })
        });
        Ok(left.zip(right).map(Into::into))
    }

    /// 0 for a value that is the same in every turn, 1 for one that is linear in the counter, and else nothing.
    fn degree(&self, body: &[Statement], counter: Value, value: Value, depth: u32) -> Option<u32> {
        if value == counter || !body.iter().any(|statement| statement.results().contains(&value)) {
            return Some((value == counter).into());
        }
        let Op::Binary(op, a, b) = self.kernel[value].op else { return None };
        let operand = |operand| self.degree(body, counter, operand, depth.checked_sub(1)?);
        match op {
            _ if self.kernel[value].ty != Type::I32 => None,
            Binary::Add | Binary::Sub => Some(operand(a)?.max(operand(b)?)),
            Binary::Mul => Some(operand(a)? + operand(b)?).filter(|&degree| degree <= 1),
            _ => Some(operand(a)? + operand(b)?).filter(|&degree| degree == 0),
        }
    }
}
