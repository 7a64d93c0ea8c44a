//! The peer that is wgpu by itself: the workload's WGSL as it stands, with one bind group that is made once.

use std::fs;

use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, ShaderRuntimeChecks};

use crate::{Case, Loaded, Request, Result};

/// Unless it is `checked`, wgpu adds no bounds checks and no loop counters.
pub(crate) fn load(case: &Case, checked: bool) -> Result<(String, Loaded)> {
    let instance = wgpu::Instance::default();
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    let adapter = pollster::block_on(instance.request_adapter(&options))?;
    let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let source = wgpu::ShaderSource::Wgsl(fs::read_to_string(format!("kernels/{}.wgsl", case.workload))?.into());
    let checks = if checked { ShaderRuntimeChecks::checked() } else { ShaderRuntimeChecks::unchecked() };
    // SAFETY: on these inputs the workloads stay in bounds, and their loops end.
    let module =
        unsafe { device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label: None, source }, checks) };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let upload =
        |contents: &[u8], usage| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
    let params = upload(&case.params, BufferUsages::UNIFORM);
    let buffers: Vec<_> =
        case.buffers.iter().map(|bytes| upload(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC)).collect();
    let entries = (0..).zip([&params].into_iter().chain(&buffers));
    let entries: Vec<_> = entries
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
        .collect();
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

    let (info, [x, y]) = (adapter.get_info(), case.groups);
    let serve = move |request| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut staging = None;
        match request {
            Request::Run(count) => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &group, &[]);
                (0..count).for_each(|_| pass.dispatch_workgroups(x, y, 1));
            }
            Request::Read(index) => {
                let (size, usage) = (buffers[index].size(), BufferUsages::COPY_DST | BufferUsages::MAP_READ);
                let copy = device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size,
                    usage,
                    mapped_at_creation: false,
                });
                encoder.copy_buffer_to_buffer(&buffers[index], 0, &copy, 0, size);
                encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., |_| {});
                staging = Some(copy);
            }
        }
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(match staging {
            Some(copy) => copy.get_mapped_range(..)?.to_vec(),
            None => Vec::new(),
        })
    };
    Ok((format!("wgpu on {}, {}", info.name, info.driver_info), Box::new(serve)))
}
