//! Buffers on the CPU.

use kernel_rt::{Device, ErrorKind, Padded};

use crate::codecs::Queue;

#[test]
fn a_vector_goes_in_and_out_with_no_copy() {
    let values = vec![1.0f32, 2.0, 3.0];
    let address = values.as_ptr();
    let mut buffer = Device::cpu().upload_vec(values).unwrap();
    buffer.as_mut_slice().unwrap()[1] = 5.0;
    let values = buffer.into_vec().unwrap();
    assert_eq!((values.as_ptr(), &values[..]), (address, &[1.0, 5.0, 3.0][..]));
}

#[test]
fn values_are_in_place_only_where_nothing_else_reaches_them() {
    let device = Device::cpu();
    let (source, mut buffer) = (device.upload(&[1u32, 2]).unwrap(), device.zeroed(2).unwrap());
    let mut recording = device.record();
    recording.copy(&source, &mut buffer).unwrap();
    let mut sequence = recording.finish().unwrap();
    assert_eq!(buffer.as_slice(), None);
    sequence.run().unwrap();
    drop(sequence);
    assert_eq!(buffer.as_slice(), Some(&[1, 2][..]));

    let escaped = std::mem::replace(&mut *buffer.range_mut(..1).unwrap(), source);
    assert_eq!((buffer.as_slice(), escaped.as_slice()), (None, None));
    assert_eq!(device.upload(&[true]).unwrap().as_slice(), None);
}

#[test]
fn ranges_nest_and_are_checked() {
    let device = Device::cpu();
    let mut buffer = device.zeroed::<Padded<[u32; 3]>>(5).unwrap();
    buffer.range_mut(1..4).unwrap().range_mut(1..=1).unwrap().write(&[Padded([7, 8, 9])]).unwrap();
    let mut copy = device.zeroed(2).unwrap();
    copy.copy_from(&buffer.range(2..4).unwrap()).unwrap();
    assert_eq!(copy.to_vec().unwrap(), [Padded([7, 8, 9]), Padded([0; 3])]);
    assert!(buffer.range(5..).unwrap().to_vec().unwrap().is_empty());
    assert!(buffer.range(..6).is_err() && buffer.range(..=usize::MAX).is_err());
    assert!(copy.copy_from(&buffer).is_err() && copy.write(&[]).is_err() && copy.read(&mut []).is_err());
}

#[test]
fn a_cast_leaves_out_a_partial_element() {
    let buffer = Device::cpu().upload_vec(vec![1u8, 0, 0, 0, 2]).unwrap().cast::<u32>();
    assert_eq!(buffer.into_vec().unwrap(), [1]);
}

#[test]
fn a_buffer_with_a_tail_holds_one_value() {
    let buffer = Device::cpu().zeroed_with_tail::<Queue>(2).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [Queue { head: 0, items: vec![[0; 3]; 2] }]);
    assert!(Device::cpu().zeroed::<Queue>(2).is_err() && buffer.range(..).is_err());
}

#[test]
fn too_much_memory_is_an_error() {
    for len in [usize::MAX, usize::MAX / 8] {
        assert_eq!(Device::cpu().zeroed::<u64>(len).unwrap_err().kind(), ErrorKind::OutOfMemory);
    }
}
