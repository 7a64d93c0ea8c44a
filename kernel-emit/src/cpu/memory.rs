//! Loads and stores. The shape of the index decides between a scalar access, a vector access and a gather.

use kernel_ir::ssa::{Access, Cluster, MemoryId, Shape, Space, Type, Value};

use super::function::Writer;
use super::operation::{literal, scalar_type, vector_of};
use crate::lines::emit;

/// The largest distance, in cells, that is added to an address instead of to its index.
const MAX_DISPLACEMENT: u32 = 1 << 20;

fn cell_type(access: Access, ty: Type) -> &'static str {
    match access.bytes {
        1 => "u8",
        2 => "u16",
        _ => scalar_type(ty),
    }
}

impl Writer<'_> {
    /// Whether another thread may write to a memory, so that a load from it must be made exactly once.
    pub(super) fn is_shared(&self, memory: MemoryId) -> bool {
        self.kernel[memory].space == Space::Storage { written: true }
    }

    /// The address of the first lane's cell.
    pub(super) fn address(&mut self, access: Access, cell: &str) -> String {
        let (base, offset) = self.kernel.split_constant(access.index);
        self.displaced(access, cell, base, offset)
    }

    /// A memory has under 2^30 words. So if `base + offset` is a valid index, `base` read with a sign is exact.
    fn displaced(&mut self, access: Access, cell: &str, base: Option<Value>, offset: i32) -> String {
        let (cells, base) =
            (format!("({} as *mut {cell})", access.memory), base.map_or("0u32".to_owned(), |it| self.scalar(it)));
        if access.bytes < 4 || offset.unsigned_abs() > MAX_DISPLACEMENT {
            let sign = if access.bytes < 4 { "" } else { " as i32" };
            return format!("{cells}.wrapping_offset(({base} + {}){sign} as isize)", offset as u32);
        }
        format!("{cells}.wrapping_offset({base} as i32 as isize + {offset})")
    }

    fn is_consecutive(&self, access: Access) -> bool {
        matches!(self.variances.shape(access.index), Shape::Strided { step: 1, .. })
    }

    /// `text` if a uniform guard holds, or any lane of another, and else `otherwise`.
    pub(super) fn guarded(&mut self, guard: Value, text: &str, otherwise: &str) -> String {
        if self.kernel.is_true(guard) {
            return text.to_owned();
        }
        let guard = if self.is_vector(guard) { format!("any({guard})") } else { self.scalar(guard) };
        format!("if {guard} {{ {text} }} else {{ {otherwise} }}")
    }

    pub(super) fn load(&mut self, value: Value, access: Access) -> String {
        let (ty, once) = (self.kernel[value].ty, self.is_shared(access.memory));
        let (cell, read) = (cell_type(access, ty), if once { "read_volatile" } else { "read" });
        let (is_whole, is_one_cell) = (self.is_uniform(access.guard), self.is_uniform(access.index));
        if is_one_cell && is_whole {
            let scalar = format!("{}.{read}() as {}", self.address(access, cell), scalar_type(ty));
            return self.guarded(access.guard, &scalar, &literal(ty, 0));
        }
        let words = match access.bytes {
            4 => self.load_words(access, once),
            1 | 2 if is_whole && self.is_consecutive(access) => {
                let function = if access.bytes == 1 { "load_bytes" } else { "load_halves" };
                let vector = format!("{function}({})", self.address(access, cell));
                self.guarded(access.guard, &vector, "splat_u32(0)")
            }
            _ => {
                let load = format!("({} as *mut {cell}).add(index).{read}() as _", access.memory);
                return self.by_lanes(access, &[], ty, &load);
            }
        };
        if ty == Type::F32 { format!("from_bits({words})") } else { words }
    }

    fn load_words(&mut self, access: Access, once: bool) -> String {
        let (cells, mask) = (format!("{} as *mut u32", access.memory), access.guard);
        if self.is_uniform(access.index) {
            let word = format!("splat_u32({}.read_volatile())", self.address(access, "u32"));
            return format!("select_u32({mask}, {}, splat_u32(0))", self.guarded(mask, &word, "splat_u32(0)"));
        }
        if self.is_consecutive(access) {
            let address = self.address(access, "u32");
            if self.is_uniform(mask) {
                return self.guarded(mask, &format!("load::<{once}>({address})"), "splat_u32(0)");
            }
            return format!("load_masked::<{once}>({address}, {mask})");
        }
        let (indices, mask) = (self.vector(access.index), self.vector(mask));
        if self.variances.shape(access.index) != Shape::Computed {
            return format!("gather::<{once}>({cells}, {indices}, {mask})");
        }
        let memory = &self.kernel[access.memory];
        let count =
            if memory.is_buffer() { format!("{}_bytes / 4", access.memory) } else { memory.cells().to_string() };
        format!("gather_near::<{once}>({cells}, {count}, {indices}, {mask})")
    }

    /// A vector of `step` for each lane that the guard lets through. It sees `lane`, `index`, and operands as `xN`.
    pub(super) fn by_lanes(&mut self, access: Access, operands: &[Value], ty: Type, step: &str) -> String {
        let arrays: String =
            operands.iter().enumerate().map(|(at, &it)| format!("let x{at} = {}; ", self.lanes(it))).collect();
        format!(
            "{{ let at = {}; {arrays}let mut out = [{}; LANES]; for_indices({}, &at, |lane, index| out[lane] = {step}); {} }}",
            self.lanes(access.index),
            literal(ty, 0),
            self.vector(access.guard),
            vector_of(ty, "out"),
        )
    }

    fn words(&mut self, value: Value) -> String {
        let vector = self.vector(value);
        if self.kernel[value].ty == Type::F32 { format!("to_bits({vector})") } else { vector }
    }

    pub(super) fn store(&mut self, access: Access, value: Value) {
        let (cell, guard) = (cell_type(access, self.kernel[value].ty), access.guard);
        let is_whole = self.is_uniform(guard);
        // LLVM may store the halves of a plain 64-bit number one by one.
        let write = if access.bytes == 8 && self.watched[access.memory.index()] { "write_volatile" } else { "write" };
        let statement = if self.is_uniform(access.index) {
            // Of lanes that store to one cell, the last wins.
            let scalar = if self.is_uniform(value) {
                self.scalar(value)
            } else {
                format!("{}[(ballot({}) | 1).ilog2() as usize % LANES]", self.lanes(value), self.vector(guard))
            };
            let write = format!("{}.{write}({scalar} as {cell})", self.address(access, cell));
            self.guarded(guard, &write, "")
        } else if access.bytes <= 4 && is_whole && self.is_consecutive(access) {
            let (function, cell) =
                [("store_bytes", "u8"), ("store_halves", "u16"), ("store", "u32")][access.bytes.ilog2() as usize];
            let write = format!("{function}({}, {})", self.address(access, cell), self.words(value));
            self.guarded(guard, &write, "")
        } else if access.bytes != 4 {
            let write = format!("{{ ({} as *mut {cell}).add(index).{write}(x0[lane] as {cell}); 0 }}", access.memory);
            self.by_lanes(access, &[value], Type::I32, &write)
        } else if self.is_consecutive(access) {
            let is_own = !self.is_shared(access.memory) && self.kernel.is_always_inside(access);
            let function = if is_own { "store_blended" } else { "store_masked" };
            format!("{function}({}, {}, {guard})", self.address(access, "u32"), self.words(value))
        } else {
            let own = if self.kernel[access.memory].is_buffer() { 0 } else { self.kernel[access.memory].cells() };
            let (function, own) = match self.variances.shape(access.index) {
                Shape::Computed => ("scatter_near", format!("{own}, ")),
                _ => ("scatter", String::new()),
            };
            let (indices, words, mask) = (self.vector(access.index), self.words(value), self.vector(guard));
            format!("{function}({} as *mut u32, {own}{indices}, {words}, {mask})", access.memory)
        };
        emit!(self, "{statement};");
    }

    /// Whether each lane has a run of cells of its own, which is best moved whole and transposed.
    pub(super) fn transposes(&self, cluster: &Cluster) -> bool {
        let is_apart = |base| match self.variances.shape(base) {
            Shape::Uniform => false,
            Shape::Strided { step, .. } => {
                (cluster.values.len() as u32..MAX_DISPLACEMENT).contains(&step.unsigned_abs())
            }
            Shape::Computed | Shape::Loaded => true,
        };
        cluster.access.bytes == 4 && cluster.base.is_some_and(is_apart)
    }

    pub(super) fn cluster(&mut self, cluster: &Cluster) {
        let Cluster { access, base: Some(base), offset, ref values, writes } = *cluster else { return };
        let (cells, once, count) =
            (format!("{} as *mut u32", access.memory), self.is_shared(access.memory), values.len());
        let (base_vector, mask) = (self.vector(base), self.vector(access.guard));
        let indices =
            |column: usize| format!("add_u32({base_vector}, splat_u32({}))", offset.wrapping_add(column as i32) as u32);
        let rows = match self.variances.shape(base) {
            Shape::Strided { step, .. } => {
                format!("rows_apart({}, {step})", self.displaced(access, "u32", Some(base), offset))
            }
            _ => format!("rows({cells}, {})", indices(0)),
        };
        let four = |texts: Vec<String>| format!("[{}{}]", texts.join(", "), ", splat_u32(0)".repeat(4 - count));
        let (whole, partial) = if writes {
            let columns: Vec<_> = values.iter().map(|&value| self.words(value)).collect();
            let scatter = |(column, words)| format!("scatter({cells}, {}, {words}, {mask});", indices(column));
            let scatters = columns.iter().enumerate().map(scatter).collect();
            (format!("store_rows::<{count}>({rows}, {})", four(columns)), scatters)
        } else {
            let gathers = (0..count).map(|column| format!("gather::<{once}>({cells}, {}, {mask})", indices(column)));
            (format!("load_rows::<{once}, {count}>({rows})"), four(gathers.collect()))
        };
        if self.kernel.is_true(access.guard) {
            emit!(self, "let columns = {whole};");
        } else {
            emit!(self, "let columns = if all({mask}) {{ {whole} }} else {{ {partial} }};");
        }
        for (column, &value) in values.iter().enumerate().filter(|_| !writes) {
            let convert = if self.kernel[value].ty == Type::F32 { "from_bits" } else { "" };
            emit!(self, "let {value} = {convert}(columns[{column}]);");
        }
    }
}
