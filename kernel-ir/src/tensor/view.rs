//! Reading and writing a flat tensor at known positions, by slices and transposes wherever those suffice.

use super::{Graph, Operator, Tensor};

/// One axis of a strided view.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    stride: i64,
}

/// The axes, outermost first, along which these positions are evenly spaced, if there are such.
fn axes_of(positions: &[u32]) -> Option<Vec<Axis>> {
    let (mut axes, mut period) = (Vec::new(), 1);
    while period < positions.len() {
        let (count, at) = (positions.len() / period, |index: usize| i64::from(positions[index * period]));
        let stride = at(1) - at(0);
        let extent = (1..count).find(|&index| at(index) - at(index - 1) != stride).unwrap_or(count);
        if count % extent != 0 || (1..count).any(|index| index % extent != 0 && at(index) - at(index - 1) != stride) {
            return None;
        }
        axes.insert(0, Axis { extent, stride });
        period *= extent;
    }
    Some(axes)
}

impl Graph {
    /// The elements at these positions. A scalar stands for any number of them.
    pub(super) fn take(&mut self, tensor: Tensor, positions: &[u32]) -> Tensor {
        if self[tensor].shape.is_empty() {
            return tensor;
        }
        let view = axes_of(positions)
            .filter(|_| !positions.is_empty())
            .and_then(|axes| self.view(tensor, positions[0].into(), &axes));
        view.unwrap_or_else(|| {
            let indices = self.list(positions.iter().map(|&position| position.into()));
            self.gather(tensor, indices)
        })
    }

    pub(super) fn gather(&mut self, tensor: Tensor, indices: Tensor) -> Tensor {
        self.add(Operator::Plain("Gather"), &[tensor, indices], self[tensor].element, self[indices].shape.clone())
    }

    /// The view that starts at `first`, flat, unless its axes overlap.
    fn view(&mut self, tensor: Tensor, first: i64, axes: &[Axis]) -> Option<Tensor> {
        let mut order: Vec<_> = (0..axes.len()).filter(|&axis| axes[axis].stride != 0).collect();
        order.sort_by_key(|&axis| -axes[axis].stride.abs());
        let nested: Vec<_> =
            order.iter().map(|&axis| (axes[axis].extent, axes[axis].stride.unsigned_abs() as usize)).collect();
        if nested.windows(2).any(|pair| pair[0].1 % pair[1].1 != 0 || pair[0].1 < pair[1].0 * pair[1].1) {
            return None;
        }
        let lowest = first + axes.iter().map(|axis| axis.stride.min(0) * (axis.extent as i64 - 1)).sum::<i64>();
        // Each axis runs over all the room that the one around it leaves, and a last one over the gaps.
        let (mut room, mut extents) = (Vec::new(), Vec::new());
        for (position, &(extent, stride)) in nested.iter().enumerate() {
            room.push(if position == 0 { extent } else { nested[position - 1].1 / stride });
            extents.push(extent);
        }
        if let Some(&(_, gap @ 2..)) = nested.last() {
            room.push(gap);
            extents.push(1);
        }
        let mut view = self.stretch(tensor, lowest as usize, room.iter().product());
        if !room.is_empty() {
            view = self.shaped("Reshape", view, &room);
            let is_reversed = |position: usize| order.get(position).is_some_and(|&axis| axes[axis].stride < 0);
            view = self.corner(view, &extents, &is_reversed);
        }
        if !order.is_sorted() {
            let mut permutation: Vec<_> = (0..order.len()).collect();
            permutation.sort_by_key(|&position| order[position]);
            permutation.extend(order.len()..extents.len());
            let shape = permutation.iter().map(|&position| extents[position]).collect();
            view = self.add(Operator::Transpose(permutation), &[view], self[view].element, shape);
        }
        let shape: Vec<_> = axes.iter().map(|axis| axis.extent).collect();
        if order.len() < axes.len() {
            let unexpanded: Vec<_> = axes.iter().map(|axis| if axis.stride == 0 { 1 } else { axis.extent }).collect();
            view = self.shaped("Reshape", view, &unexpanded);
            view = self.shaped("Expand", view, &shape);
        }
        Some(self.shaped("Reshape", view, &[shape.iter().product()]))
    }

    /// So many elements from `start` on, with zeros past the end.
    pub(super) fn stretch(&mut self, tensor: Tensor, start: usize, count: usize) -> Tensor {
        let (element, length) = (self[tensor].element, self.len(tensor));
        let present = count.min(length - start);
        let mut stretch = tensor;
        if present < length {
            let inputs = [tensor, self.list([start as i64]), self.list([(start + present) as i64])];
            stretch = self.add(Operator::Plain("Slice"), &inputs, element, vec![present]);
        }
        if present < count {
            let zero = self.constant(element, Vec::new(), vec![0]);
            let zeros = self.shaped("Expand", zero, &[count - present]);
            stretch = self.concat(&[stretch, zeros]);
        }
        stretch
    }

    /// The first `extents` along each axis, some of them backwards.
    fn corner(&mut self, tensor: Tensor, extents: &[usize], is_reversed: &dyn Fn(usize) -> bool) -> Tensor {
        let axes = 0..extents.len();
        if self[tensor].shape == extents && !axes.clone().any(is_reversed) {
            return tensor;
        }
        let mut column = |forwards: fn(i64) -> i64, backwards: fn(i64) -> i64| {
            self.list(
                axes.clone().map(|axis| (if is_reversed(axis) { backwards } else { forwards })(extents[axis] as i64)),
            )
        };
        let (starts, ends, steps) =
            (column(|_| 0, |extent| extent - 1), column(|extent| extent, |_| i64::MIN), column(|_| 1, |_| -1));
        let inputs = [tensor, starts, ends, self.list(0..extents.len() as i64), steps];
        self.add(Operator::Plain("Slice"), &inputs, self[tensor].element, extents.to_vec())
    }

    pub(super) fn concat(&mut self, parts: &[Tensor]) -> Tensor {
        let filled: Vec<_> = parts.iter().copied().filter(|&part| self.len(part) > 0).collect();
        if filled.len() <= 1 {
            return filled.first().copied().unwrap_or(parts[0]);
        }
        let length = filled.iter().map(|&part| self.len(part)).sum();
        self.add(Operator::Concat, &filled, self[parts[0]].element, vec![length])
    }

    /// A tensor with `values` at these positions. Of two for one position, the later wins.
    pub(super) fn put(&mut self, tensor: Tensor, positions: &[u32], values: Tensor) -> Tensor {
        let (Some(&first), Some(&last)) = (positions.iter().min(), positions.iter().max()) else { return tensor };
        let (start, count, given) = (first as usize, (last - first) as usize + 1, positions.len() as u32);
        // The places that stay are taken from a copy of the old ones, behind the values.
        let mut sources: Vec<_> = (given..).take(count).collect();
        (0..).zip(positions).for_each(|(source, &position)| sources[position as usize - start] = source);
        let mut pool = self.shaped("Expand", values, &[positions.len()]);
        if sources.iter().any(|&source| source >= given) {
            let old = self.stretch(tensor, start, count);
            pool = self.concat(&[pool, old]);
        }
        let after = self.len(tensor) - start - count;
        let parts =
            [self.stretch(tensor, 0, start), self.take(pool, &sources), self.stretch(tensor, start + count, after)];
        self.concat(&parts)
    }
}
