enable f16;

struct List {
    head: vec4<u32>,
    items: array<u32>,
}

override FACTOR: u32 = 1u;
@id(4) override WIDTH: u32 = 8u;

@group(0) @binding(0) var<uniform> amount: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;
@group(1) @binding(0) var<storage> words: array<u32>;
@group(1) @binding(1) var<storage> halves: array<f16>;
@group(1) @binding(2) var<storage> list: List;
@group(2) @binding(0) var<uniform> table: array<vec4<u32>, 1024>;

/// Doubles each value, and adds `amount * FACTOR`.
@compute @workgroup_size(WIDTH)
fn advance(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&values) {
        values[id.x] = 2u * values[id.x] + amount * FACTOR;
    }
}

@compute @workgroup_size(1)
fn measure() {
    values[0] = arrayLength(&words);
    values[1] = arrayLength(&halves);
    values[2] = arrayLength(&list.items);
}

/// Reads a uniform that is too large for a CUDA parameter.
@compute @workgroup_size(1)
fn look_up() {
    values[0] = table[values[0]].w;
}

/// Counts the turns of loops whose counters may wrap round before they pass `amount`.
@compute @workgroup_size(1)
fn count_turns() {
    for (var i = 0u; i < amount; i += 0x70000000u) {
        values[0]++;
    }
    for (var i = 1u; i != (amount & 0xfffffffu); i = i * 2u + 1u) {
        values[1]++;
    }
}
