//! `grid_sync`, for a cooperative launch.
//!
//! One word counts the blocks that have arrived, in steps of two. The first block adds what makes the total flip the top
//! bit, so the word never needs resetting within a launch. A fault sets the low bit, on which the thread that waits
//! for each block exits too. The host zeroes the word before each launch.
//!
//! Blocks that watch the word hold up those that still arrive. So each sleeps for about as long as those will take.

/// What a thread does as it faults.
pub(super) const CALL_OFF: &str = "red.relaxed.gpu.global.or.b32 [grid_arrivals], 1;\n";

/// The word and the function. A barrier of the block comes before each call.
pub(super) const DEFINITIONS: &str = "
.visible .global .align 4 .b32 grid_arrivals;

.func grid_sync()
{
.reg .pred %p;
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
add.u32 %now, %before, %step;
and.b32 %before, %before, 0x80000000;
$wait:
// The blocks that are still to come, after the first block's arrival and before it.
bfe.u32 %x, %now, 1, 30;
sub.u32 %y, %blocks, %x;
neg.s32 %x, %x;
and.b32 %x, %x, 0x3fffffff;
min.u32 %x, %x, %y;
shr.u32 %x, %x, 1;
nanosleep.u32 %x;
ld.acquire.gpu.global.b32 %now, [grid_arrivals];
and.b32 %x, %now, 0x80000001;
setp.eq.u32 %p, %x, %before;
@%p bra $wait;
or.b32 %before, %before, 1;
setp.eq.u32 %p, %x, %before;
@%p exit;
$met:
barrier.sync 0;
ret;
}
";
