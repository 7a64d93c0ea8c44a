struct Corner {
    @location(0) at: vec2<f32>,
    @location(2) shade: vec3<f32>,
}

struct Layer {
    depth: f32,
    tint: f32,
}

struct Raster {
    @builtin(position) at: vec4<f32>,
    @location(0) shade: vec3<f32>,
    @location(1) @interpolate(flat) instance: u32,
}

struct Paints {
    @location(0) colour: vec4<f32>,
    @location(1) instance: u32,
}

@group(0) @binding(0) var<uniform> layer: Layer;
@group(1) @binding(0) var mask: texture_2d<f32>;
@group(1) @binding(1) var picker: sampler;

@vertex
fn place(corner: Corner, @location(1) shift: vec2<f32>, @builtin(instance_index) instance: u32) -> Raster {
    return Raster(vec4(corner.at + shift, layer.depth, 1.0), corner.shade, instance + 1u);
}

/// Paints where the mask, stretched over 8 by 4 pixels, is not black.
@fragment
fn paint(raster: Raster) -> Paints {
    if textureSample(mask, picker, raster.at.xy / vec2(8.0, 4.0)).r == 0.0 {
        discard;
    }
    return Paints(vec4(raster.shade.r, dpdx(raster.shade.r), layer.tint, 1.0), raster.instance);
}
