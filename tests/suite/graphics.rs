//! Vertex and fragment stages draw the pixels that they should.

use kernel_rt::graphics::{Stage, varyings_match};
use kernel_rt::{Device, Error, RenderOptions, RenderPipeline, Sampler, TexelFormat, Texture, wgpu};
use tests::kernels::graphics::{frame, tiles};

/// Clears the targets to zero and the depth to 1, and submits one pass.
fn draw(device: &Device, targets: &[&Texture], commands: impl FnOnce(&mut wgpu::RenderPass)) {
    let (raw, queue) = device.as_wgpu().unwrap();
    let [width, height] = targets[0].size();
    let depth = raw.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Depth32Float,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let attach = |target: &Texture| target.as_wgpu().cloned();
    let views: Vec<_> = targets.iter().copied().filter_map(attach).collect();
    let colour = |view| {
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() })
    };
    let mut encoder = raw.create_command_encoder(&Default::default());
    commands(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &views.iter().map(colour).collect::<Vec<_>>(),
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth.create_view(&Default::default()),
            depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
            stencil_ops: None,
        }),
        ..Default::default()
    }));
    queue.submit([encoder.finish()]);
}

fn target(format: TexelFormat) -> Option<wgpu::ColorTargetState> {
    Some(wgpu::TextureFormat::from(format).into())
}

/// Triangle strips, with the nearest fragment in front.
fn options(targets: &[Option<wgpu::ColorTargetState>]) -> RenderOptions<'_> {
    let depth_stencil = Some(wgpu::DepthStencilState {
        format: wgpu::TextureFormat::Depth32Float,
        depth_write_enabled: Some(true),
        depth_compare: Some(wgpu::CompareFunction::Less),
        stencil: Default::default(),
        bias: Default::default(),
    });
    let primitive = wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() };
    RenderOptions { targets, primitive, depth_stencil, ..Default::default() }
}

#[test]
fn wgsl_stages_draw_instances_layers_and_two_targets() -> Result<(), Error> {
    use tiles::{Corner, Layer, Paint, Place};
    let Some(device) = tests::wgpu() else { return Ok(()) };
    let formats = [TexelFormat::Rgba16Float, TexelFormat::R32Uint];
    let targets = formats.map(target);
    let pipeline =
        RenderPipeline::new::<Place, Paint>(device, &RenderOptions { per_instance: &[1], ..options(&targets) })?;

    // A tile of 4 by 4 pixels, whose red runs from 0 to 1.
    let corners =
        device.upload(&[[0., -1.], [1., -1.], [0., 1.], [1., 1.]].map(|at| Corner { at, shade: [at[0], 0., 0.] }))?;
    let shifts = device.upload(&[[-1.0f32, 0.0], [0.0, 0.0], [-0.5, 0.0]])?;
    let layer = device.uniforms(&[
        Layer { depth: 0.5, tint: 0.25 },
        Layer { depth: 0.75, tint: 0.5 },
        Layer { depth: 0.25, tint: 1.0 },
    ])?;
    let mut mask = device.texture(TexelFormat::R8Unorm, [1, 2])?;
    mask.write(&[255u8, 0])?;
    let bound =
        pipeline.bind(Place { layer: &layer }, Paint { layer: &layer, mask: &mask, picker: &Sampler::default() })?;

    let [colours, instances] = [device.texture(formats[0], [8, 4])?, device.texture(formats[1], [8, 4])?];
    let picks = [(layer.at(0)?, 0..1), (layer.at(2)?, 2..3), (layer.at(1)?, 0..2)];
    draw(device, &[&colours, &instances], |pass| {
        pass.set_vertex_buffer(0, corners.as_wgpu().unwrap());
        pass.set_vertex_buffer(1, shifts.as_wgpu().unwrap());
        for (pick, instances) in picks {
            bound.set(pass, &[pick]);
            pass.draw(0..4, instances);
        }
    });
    let pixels = colours.to_vec::<[kernel_rt::f16; 4]>()?.into_iter().zip(instances.to_vec::<u32>()?);
    for (at, (colour, instance)) in pixels.enumerate() {
        let shaded = |left: usize, tint, instance| ([((at % 8 - left) as f32 + 0.5) / 4.0, 0.25, tint, 1.0], instance);
        let expected = match at % 8 {
            _ if at >= 16 => ([0.0; 4], 0),
            0..2 => shaded(0, 0.25, 1),
            2..6 => shaded(2, 1.0, 3),
            _ => shaded(4, 0.5, 2),
        };
        let is_close =
            colour.iter().zip(expected.0).all(|(actual, expected)| (actual.to_f32() - expected).abs() < 2e-3);
        assert!(is_close && instance == expected.1, "pixel {at} is {colour:?} of {instance}, not {expected:?}");
    }

    let other = device.uniforms(&[Layer::default()])?;
    let clash =
        pipeline.bind(Place { layer: &layer }, Paint { layer: &other, mask: &mask, picker: &Sampler::default() });
    assert!(clash.is_err_and(|error| error.message().starts_with("`layer` shares its binding")));
    Ok(())
}

#[test]
fn stages_match_by_location_type_and_interpolation() {
    use tests::name_cases::mixed_stages::Colour;
    assert!(varyings_match(tiles::Place::OUTPUTS, tiles::Paint::INPUTS));
    assert!(!varyings_match(tiles::Place::OUTPUTS, Colour::INPUTS));
    assert!(!varyings_match(&tiles::Place::OUTPUTS[..1], tiles::Paint::INPUTS));
}

#[test]
fn rust_stages_interpolate_and_fetch_zeros_beyond_all_four_edges() -> Result<(), Error> {
    use frame::{Border, Corner, Paint, Place};
    let Some(device) = tests::wgpu() else { return Ok(()) };
    let targets = [TexelFormat::Rgba8Unorm, TexelFormat::Rgba32Float].map(target);
    let pipeline =
        RenderPipeline::new::<Place, Paint>(device, &RenderOptions { per_instance: &[1], ..options(&targets) })?;
    let corners = [[-1., -1.], [1., -1.], [-1., 1.], [1., 1.]].map(|at| Corner { at, weight: 2.0 + at[0] });
    let (corners, gains) = (device.upload(&corners)?, device.upload(&[0.0f32, 0.0, 3.0])?);
    let texel = |at: usize| [at as u8, 10, 20, 255];
    let mut picture = device.texture(TexelFormat::Rgba8Unorm, [3, 2])?;
    picture.write(&(0..6).map(texel).collect::<Vec<_>>())?;
    let border = device.uniforms(&[Border { width: 2 }])?;
    let bound = pipeline.bind(Place {}, Paint { border: &border, picture: &picture })?;
    let [texels, facts] =
        [device.texture(TexelFormat::Rgba8Unorm, [8, 8])?, device.texture(TexelFormat::Rgba32Float, [8, 8])?];
    draw(device, &[&texels, &facts], |pass| {
        bound.set(pass, &[]);
        pass.set_vertex_buffer(0, corners.as_wgpu().unwrap());
        pass.set_vertex_buffer(1, gains.as_wgpu().unwrap());
        pass.draw(0..4, 2..3);
    });
    for (at, (actual, facts)) in texels.to_vec::<[u8; 4]>()?.into_iter().zip(facts.to_vec::<[f32; 4]>()?).enumerate() {
        let (x, y) = (at % 8, at / 8);
        let is_inside = (2..5).contains(&x) && (2..4).contains(&y);
        assert_eq!(actual, if is_inside { texel((y - 2) * 3 + x - 2) } else { [0; 4] }, "at {x}, {y}");
        let right = (x as f32 + 0.5) / 8.0;
        let (near, far) = (1.0 - right, right / 3.0);
        // The first vertex of the two triangles is 0 or 1, and the diagonal may belong to either.
        let first = if x == y { facts[3].clamp(2.0, 3.0) } else { 2.0 + f32::from(x > y) };
        let drawn = [3.0 * (far - near) / (far + near), 6.0 * right - 3.0, 0.75, first];
        let expected = if at == 0 || x == 7 { [0.0; 4] } else { drawn };
        assert!(
            facts.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3),
            "{facts:?} at {x}, {y}, not {expected:?}"
        );
    }
    Ok(())
}

#[test]
fn rust_kernels_sample_and_store_on_every_device() -> Result<(), Error> {
    for device in tests::devices() {
        let (mut picture, mut canvas) =
            (device.texture(TexelFormat::R8Unorm, [2, 1])?, device.texture(TexelFormat::R32Float, [4, 1])?);
        picture.write(&[0u8, 255])?;
        let picker = &Sampler { filter: kernel_rt::Filter::Linear, ..Sampler::default() };
        frame::Stretch { picture: &picture, picker, canvas: &mut canvas }
            .launch(device, kernel_rt::Grid::groups([2, 1]))?;
        let row = canvas.to_vec::<f32>()?;
        assert!(row.iter().zip([0.0, 0.25, 0.75, 1.0]).all(|(a, b)| (a - b).abs() < 0.01), "{row:?} on {device}");
    }
    Ok(())
}
