//! A compute kernel moves particles, and Rust vertex and fragment stages draw them, with no window, to `particles.png`.

#![forbid(unsafe_code)]

use std::error::Error;
use std::f32::consts::TAU;
use std::fs::File;
use std::io::BufWriter;

use kernel_rt::{Buffer, Device, Grid, RenderOptions, RenderPipeline, TexelFormat, Texture, wgpu};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/particles/kernels.rs"));
}
use kernels::swarm::{Advance, Corner, Glow, Particle};

const COUNT: u32 = 40_000;
const SIZE: u32 = 720;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| "particles.png".into());
    let device = Device::wgpu()?;
    println!("device: {device}");
    let mut particles = device.upload(&(0..COUNT).map(start).collect::<Vec<_>>())?;
    for _ in 0..400 {
        Advance { time: &0.02, particles: &mut particles }.launch(&device, Grid::threads(COUNT))?;
    }
    let pixels = draw(&device, &particles)?.to_vec::<u8>()?;

    let mut encoder = png::Encoder::new(BufWriter::new(File::create(&path)?), SIZE, SIZE);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("wrote {path}");
    Ok(())
}

/// A particle of a bar through the middle, at about the speed of a round orbit. Time winds the bar into a spiral.
fn start(index: u32) -> Particle {
    let scatter = |step: f64| (f64::from(index) * step).fract() as f32;
    let radius = 0.1 + 0.8 * scatter(0.754_877_666).powi(2);
    let (sin, cos) = (TAU * (0.5 * (index % 2) as f32 + 0.2 * scatter(0.569_840_291))).sin_cos();
    let speed = radius * (0.1 / (radius * radius + 0.01).powf(1.5)).sqrt();
    Particle { position: [radius * cos, radius * sin], velocity: [-speed * sin, speed * cos] }
}

fn draw(device: &Device, particles: &Buffer<Particle>) -> Result<Texture, Box<dyn Error>> {
    let add = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
    let blend = Some(wgpu::BlendState { color: add, alpha: add });
    let options = RenderOptions {
        targets: &[Some(wgpu::ColorTargetState { blend, ..wgpu::TextureFormat::Rgba8Unorm.into() })],
        per_instance: &[0],
        primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() },
        ..Default::default()
    };
    let pipeline = RenderPipeline::new::<Corner, Glow>(device, &options)?;
    let bound = pipeline.bind(Corner { radius: &device.uniforms(&[0.005])? }, Glow {})?;
    let picture = device.texture(TexelFormat::Rgba8Unorm, [SIZE, SIZE])?;

    let not_wgpu = "the device is not wgpu";
    let (raw, queue) = device.as_wgpu().ok_or(not_wgpu)?;
    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
    let view = picture.as_wgpu().ok_or(not_wgpu)?;
    let color_attachments =
        &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
    let mut encoder = raw.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
    bound.set(&mut pass, &[]);
    pass.set_vertex_buffer(0, particles.as_wgpu().ok_or(not_wgpu)?);
    pass.draw(0..4, 0..COUNT);
    drop(pass);
    queue.submit([encoder.finish()]);
    Ok(picture)
}
