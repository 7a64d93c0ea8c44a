//! Gives everything a name that is valid WGSL and that nothing else in the artifact has. Most keep their own.

use std::collections::BTreeMap;

use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};
use naga::{Constant, Function, GlobalVariable, Handle, Override, StructMember, Type};
use rustc_hash::FxHashMap;

/// A declaration at module scope, in the order of printing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Struct(Handle<Type>),
    Constant(Handle<Constant>),
    Override(Handle<Override>),
    Global(Handle<GlobalVariable>),
    Function(Handle<Function>),
}

pub(super) struct Names<'a> {
    module: &'a naga::Module,
    /// Each name that is taken, and the last suffix tried for it.
    taken: FxHashMap<String, u32>,
    items: BTreeMap<Item, String>,
    /// The items that were named and are not yet declared.
    pub undeclared: Vec<Item>,
}

impl<'a> Names<'a> {
    pub(super) fn new(module: &'a naga::Module) -> Self {
        Self { module, taken: FxHashMap::default(), items: BTreeMap::new(), undeclared: Vec::new() }
    }

    /// A new name like `wanted`. None starts with `_`, so temporaries may.
    pub(super) fn fresh(&mut self, wanted: Option<&str>) -> String {
        let stem = spellable(wanted.unwrap_or("value"));
        let mut name = stem.clone();
        let mut suffix = self.taken.get(&stem).copied().unwrap_or(0);
        while self.taken.contains_key(&name) || RESERVED_SET.contains(&name) || BUILTIN_IDENTIFIER_SET.contains(&name) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        if suffix != 0 {
            self.taken.insert(stem, suffix);
        }
        self.taken.insert(name.clone(), 0);
        name
    }

    pub(super) fn of(&mut self, item: Item) -> &str {
        if !self.items.contains_key(&item) {
            let wanted = match item {
                Item::Struct(handle) => &self.module.types[handle].name,
                Item::Constant(handle) => &self.module.constants[handle].name,
                Item::Override(handle) => &self.module.overrides[handle].name,
                Item::Global(handle) => &self.module.global_variables[handle].name,
                Item::Function(handle) => &self.module.functions[handle].name,
            };
            let name = self.fresh(wanted.as_deref());
            self.items.insert(item, name);
            self.undeclared.push(item);
        }
        &self.items[&item]
    }
}

/// The name of a struct's member.
pub(super) fn member(members: &[StructMember], index: usize) -> String {
    let wanted = members[index].name.as_deref().unwrap_or("member");
    let name = spellable(wanted);
    let is_repeat = members[..index].iter().any(|other| other.name == members[index].name);
    if name != wanted || is_repeat || RESERVED_SET.contains(&name) { format!("_{index}_{name}") } else { name }
}

/// The name in ASCII letters, digits and underscores, with a letter first.
fn spellable(name: &str) -> String {
    let name = name.trim_start_matches('_');
    let mut bytes = name.as_bytes().to_vec();
    for byte in &mut bytes {
        if !matches!(*byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9') {
            *byte = b'_';
        }
    }
    if !bytes.first().is_some_and(u8::is_ascii_alphabetic) {
        bytes.insert(0, b'v');
    }
    String::from_utf8(bytes).expect("only ASCII is left")
}
