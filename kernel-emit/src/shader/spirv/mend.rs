//! Mends two things in naga's SPIR-V that Vulkan forbids.
//!
//! - Arrays and structs in workgroup memory may not have offsets and strides, and naga gives them to every type. So
//!   pointers to workgroup memory get undecorated twins of their types, and whole values are converted on the way.
//! - A subgroup barrier must order some class of memory that Vulkan has.

use rustc_hash::FxHashMap;
use spirv::{MemorySemantics, Op, StorageClass, Word};

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;

const NAGAS_SUBGROUP_SEMANTICS: Word = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SUBGROUP_MEMORY).bits();
const SUBGROUP_SEMANTICS: Word = MemorySemantics::ACQUIRE_RELEASE
    .union(MemorySemantics::UNIFORM_MEMORY)
    .union(MemorySemantics::WORKGROUP_MEMORY)
    .bits();

#[derive(Clone)]
enum Aggregate {
    /// The element's type, and the constant that is the length.
    Array(Word, Word),
    Struct(Vec<Word>),
}

#[derive(Clone, Copy)]
struct Twin {
    ty: Word,
    zero: Word,
}

#[derive(Default)]
struct Mender {
    out: Vec<Word>,
    aggregates: FxHashMap<Word, Aggregate>,
    constants: FxHashMap<Word, Word>,
    /// The type `u32`.
    unsigned: Word,
    zeros: Vec<Word>,
    twins: FxHashMap<Word, Twin>,
    /// For pointer types whose pointee was twinned, and values of those types: the original pointee.
    pointees: FxHashMap<Word, Word>,
    /// A constant that may be a subgroup barrier's semantics, and the one to use there.
    semantics: Option<(Word, Word)>,
}

pub(super) fn mend(words: Vec<Word>) -> Vec<Word> {
    let mut mender = Mender { out: Vec::with_capacity(words.len()), ..Mender::default() };
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    mender.out.extend_from_slice(header);
    while let [first, ..] = *rest {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        mender.instruction(instruction);
    }
    mender.out
}

impl Mender {
    fn id(&mut self) -> Word {
        self.out[BOUND] += 1;
        self.out[BOUND] - 1
    }

    fn push(&mut self, op: Op, operands: &[Word]) {
        self.out.push((operands.len() as Word + 1) << 16 | op as Word);
        self.out.extend_from_slice(operands);
    }

    /// Appends an instruction with a result of type `ty`, and returns that.
    fn value(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.push(op, &[&[ty, id], operands].concat());
        id
    }

    fn instruction(&mut self, words: &[Word]) {
        match (Op::from_u32(words[0] & 0xffff), &words[1..]) {
            (Some(Op::TypeArray), &[id, element, length]) => {
                _ = self.aggregates.insert(id, Aggregate::Array(element, length))
            }
            (Some(Op::TypeStruct), [id, members @ ..]) => {
                _ = self.aggregates.insert(*id, Aggregate::Struct(members.to_vec()))
            }
            (Some(Op::ConstantNull), &[_, id]) => self.zeros.push(id),
            (Some(Op::Constant), &[ty, id, value]) => {
                self.constants.insert(id, value);
                if value == NAGAS_SUBGROUP_SEMANTICS && ty == self.unsigned {
                    self.semantics = Some((id, self.value(Op::Constant, ty, &[SUBGROUP_SEMANTICS])));
                }
            }
            (Some(Op::TypeInt), &[id, 32, 0]) => self.unsigned = id,
            (Some(Op::ControlBarrier), &[execution, memory, given]) => {
                let semantics = self.semantics.filter(|&(nagas, _)| nagas == given).map_or(given, |(_, ours)| ours);
                return self.push(Op::ControlBarrier, &[execution, memory, semantics]);
            }
            (Some(Op::TypePointer), &[id, class, ty]) if class == StorageClass::Workgroup as Word => {
                let twin = self.twin(ty);
                self.pointees.extend((twin != ty).then_some((id, ty)));
                return self.push(Op::TypePointer, &[id, class, twin]);
            }
            _ if self.pointees.is_empty() => {}
            (Some(Op::Variable | Op::AccessChain), &[ty, id, ..]) => {
                self.pointees.extend(self.pointees.get(&ty).map(|&pointee| (id, pointee)));
            }
            (Some(Op::Load), &[ty, id, pointer]) if self.pointees.contains_key(&pointer) => {
                let loaded = self.value(Op::Load, self.twins[&ty].ty, &[pointer]);
                let converted = self.convert(loaded, ty, false);
                return self.push(Op::CopyObject, &[ty, id, converted]);
            }
            (Some(Op::Store), &[pointer, value]) if let Some(&ty) = self.pointees.get(&pointer) => {
                let value =
                    if self.zeros.contains(&value) { self.twins[&ty].zero } else { self.convert(value, ty, true) };
                return self.push(Op::Store, &[pointer, value]);
            }
            _ => {}
        }
        self.out.extend_from_slice(words);
    }

    /// The undecorated form of a type, which is declared here if it is new.
    fn twin(&mut self, ty: Word) -> Word {
        let Some(aggregate) = self.aggregates.get(&ty).cloned() else { return ty };
        if let Some(twin) = self.twins.get(&ty) {
            return twin.ty;
        }
        let id = self.id();
        let (op, operands) = match aggregate {
            Aggregate::Array(element, length) => (Op::TypeArray, vec![id, self.twin(element), length]),
            Aggregate::Struct(members) => {
                (Op::TypeStruct, [id].into_iter().chain(members.into_iter().map(|member| self.twin(member))).collect())
            }
        };
        self.push(op, &operands);
        let zero = self.value(Op::ConstantNull, id, &[]);
        self.twins.insert(ty, Twin { ty: id, zero });
        id
    }

    /// Converts a value of type `ty` to its twin, or back.
    fn convert(&mut self, value: Word, ty: Word, to_twin: bool) -> Word {
        let parts = match self.aggregates.get(&ty) {
            None => return value,
            Some(Aggregate::Array(element, length)) => vec![*element; self.constants[length] as usize],
            Some(Aggregate::Struct(members)) => members.clone(),
        };
        let mut converted = Vec::new();
        for (index, part) in (0..).zip(parts) {
            let from = if to_twin { part } else { self.twin(part) };
            let extracted = self.value(Op::CompositeExtract, from, &[value, index]);
            converted.push(self.convert(extracted, part, to_twin));
        }
        let to = if to_twin { self.twin(ty) } else { ty };
        self.value(Op::CompositeConstruct, to, &converted)
    }
}
