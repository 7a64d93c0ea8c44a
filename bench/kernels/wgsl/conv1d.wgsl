// A convolution over channels, padded with zeros, one output per invocation of a flat grid.
struct Params { channels: u32, length: u32, taps: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<f32>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> dst: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    if gid.x >= params.channels * params.length {
        return;
    }
    let to = gid.x / params.length;
    let at = gid.x % params.length;
    var sum = 0.0;
    for (var channel = 0u; channel < params.channels; channel++) {
        for (var tap = 0u; tap < params.taps; tap++) {
            let i = at + tap - params.taps / 2u;
            if i < params.length {
                sum += src[channel * params.length + i] * weights[(to * params.channels + channel) * params.taps + tap];
            }
        }
    }
    dst[gid.x] = sum;
}
