//! Bytes that are written out here, and so do not depend on any codec.

use kernel_rt::codec::{Format, Std140, Stride, decode_slice, encode_slice};
use kernel_rt::{Codec, Padded, bf16, codec, f16};

#[derive(Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Dense {
    pub(crate) id: u32,
    pub(crate) pair: [u32; 2],
}
codec!(Dense, 12 { id: u32 = 0, pair: [u32; 2] = 4 });
codec!(Std140 for Dense, 48 { id: u32 = 0, pair: [u32; 2] = 16 as Stride<16> });

#[derive(Debug, PartialEq)]
#[repr(C)]
struct Swapped {
    a: u32,
    b: u32,
}
codec!(Swapped, 8 { a: u32 = 4, b: u32 = 0 });

#[derive(Debug, PartialEq)]
#[repr(C)]
struct Flagged {
    on: bool,
    level: u32,
}
codec!(Flagged, 8 { on: bool = 0, level: u32 = 4 });

#[derive(Debug, PartialEq)]
pub(crate) struct Queue {
    pub(crate) head: u32,
    pub(crate) items: Vec<[u32; 3]>,
}
codec!(Queue, 16 { head: u32 = 0, items: Vec<[u32; 3]> = 16 as Stride<16> });

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[track_caller]
fn assert_encodes<T: Codec + PartialEq + std::fmt::Debug>(value: T, words: &[u32], is_plain: bool) {
    assert_eq!((value.encode(), T::PLAIN.is_some()), (bytes(words), is_plain));
    assert_eq!(*encode_slice(std::slice::from_ref(&value)).unwrap(), bytes(words));
    assert_eq!(decode_slice::<T>(&bytes(words)), [value]);
}

#[test]
fn only_a_type_that_is_its_own_bytes_is_copied_whole() {
    assert_encodes(Dense { id: 1, pair: [2, 3] }, &[1, 2, 3], true);
    assert_encodes(Swapped { a: 1, b: 2 }, &[2, 1], false);
    assert_encodes(Flagged { on: true, level: 2 }, &[1, 2], false);
    assert_encodes([[1u16, 2], [3, 4]], &[0x2_0001, 0x4_0003], true);
    assert_encodes(Box::new([5u32, 6]), &[5, 6], false);
}

#[test]
fn padding_is_zero_and_matrices_go_by_column() {
    assert_encodes(Padded([1u32, 2, 3]), &[1, 2, 3, 0], false);
    assert_encodes(Padded([[1u32, 2, 3], [4, 5, 6]]), &[1, 2, 3, 0, 4, 5, 6, 0], false);
    assert_eq!(Std140::encode(&Dense { id: 1, pair: [2, 3] }), bytes(&[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]));
}

#[test]
fn a_tail_takes_the_whole_elements_that_follow() {
    let queue = || Queue { head: 9, items: vec![[1, 2, 3]] };
    assert_encodes(queue(), &[9, 0, 0, 0, 1, 2, 3, 0], false);
    assert_eq!(Queue::decode(&bytes(&[9, 7, 7, 7, 1, 2, 3, 7, 4, 5])).unwrap(), queue());
    assert!(Queue::decode(&bytes(&[9])).is_err() && encode_slice(&[queue(), queue()]).is_err());
}

#[test]
fn narrow_floats_round_to_nearest_even() {
    macro_rules! check {
        ($float:ident, $infinity:literal) => {
            for bits in 0..$infinity - 1u16 {
                let (low, high) = ($float::from_bits(bits).to_f32(), $float::from_bits(bits + 1).to_f32());
                let middle = low + (high - low) / 2.0;
                let found =
                    [low, middle.next_down(), middle, middle.next_up(), -low].map(|it| $float::from_f32(it).to_bits());
                assert_eq!(found, [bits, bits, bits + bits % 2, bits + 1, bits | 0x8000]);
            }
            assert_eq!(
                [f32::MAX, f32::NEG_INFINITY].map(|it| $float::from_f32(it).to_bits()),
                [$infinity, $infinity | 0x8000]
            );
            assert!($float::from_f32(f32::from_bits(0x7f80_0001)).to_f32().is_nan() && $float::ONE.to_f32() == 1.0);
        };
    }
    check!(f16, 0x7c00);
    check!(bf16, 0x7f80);
    assert_eq!([1, 0x7bff].map(|bits| f16::from_bits(bits).to_f32()), [2f32.powi(-24), 65504.0]);
}
