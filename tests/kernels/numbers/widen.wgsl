// An integer extends by its own sign, whatever the sign of the wider type.
@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn main() {
    words[1] = u32(i64(words[0]) >> 32);
    words[2] = u32(u64(i32(words[0])) >> 32);
}
