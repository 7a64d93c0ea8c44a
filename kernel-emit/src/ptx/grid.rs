//! `grid_sync`, for a cooperative launch.
//!
//! The first word of `grid_arrivals` counts the blocks that have arrived, in steps of two. The first block adds what makes
//! the total flip the top bit, so the word never needs resetting within a launch. Many blocks that watch that word would
//! hold up those that still arrive. So in a large grid they watch the last word, which the last arrival flips.
//!
//! A fault sets the low bit of both, on which the thread that waits for each block exits too. The host zeroes all of
//! `grid_arrivals` before each launch.

/// What a thread does as it faults.
pub(super) const CALL_OFF: &str =
    "red.relaxed.gpu.global.or.b32 [grid_arrivals], 1;\nred.relaxed.gpu.global.or.b32 [grid_arrivals+4096], 1;\n";

/// The words and the function. A barrier of the block comes before each call.
pub(super) const DEFINITIONS: &str = "
.visible .global .align 4 .b32 grid_arrivals[1025];

.func grid_sync()
{
.reg .pred %p;
.reg .b64 %watched;
.reg .b32 %x, %y, %z, %blocks, %step, %before, %now;
mov.b32 %x, %tid.x;
mov.b32 %y, %tid.y;
mov.b32 %z, %tid.z;
lop3.b32 %x, %x, %y, %z, 0xfe;
setp.ne.u32 %p, %x, 0;
@%p bra $met;
mov.b32 %x, %nctaid.x;
mov.b32 %y, %nctaid.y;
mov.b32 %z, %nctaid.z;
mul.lo.u32 %blocks, %x, %y;
mul.lo.u32 %blocks, %blocks, %z;
mad.lo.s32 %step, %blocks, -2, 0x80000002;
mov.b32 %x, %ctaid.x;
mov.b32 %y, %ctaid.y;
mov.b32 %z, %ctaid.z;
lop3.b32 %x, %x, %y, %z, 0xfe;
setp.eq.u32 %p, %x, 0;
selp.b32 %step, %step, 2, %p;
atom.release.gpu.global.add.u32 %before, [grid_arrivals], %step;
mov.u64 %watched, grid_arrivals;
setp.le.u32 %p, %blocks, 320;
@%p bra $watch;
add.u64 %watched, %watched, 4096;
add.u32 %now, %before, %step;
xor.b32 %now, %now, %before;
setp.ge.s32 %p, %now, 0;
@%p bra $watch;
fence.acq_rel.gpu;
red.relaxed.gpu.global.xor.b32 [%watched], 0x80000000;
bra $met;
$watch:
and.b32 %before, %before, 0x80000000;
$wait:
ld.acquire.gpu.global.b32 %now, [%watched];
and.b32 %now, %now, 0x80000001;
setp.eq.u32 %p, %now, %before;
@%p bra $wait;
or.b32 %before, %before, 1;
setp.eq.u32 %p, %now, %before;
@%p exit;
$met:
barrier.sync 0;
ret;
}
";
