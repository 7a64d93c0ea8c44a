//! A host for Vulkan's SPIR-V that knows only the JSON record. wgpu passes the code to the driver untranslated.

use kernel_rt::wgpu::util::DeviceExt;
use kernel_rt::wgpu::{self, BufferBindingType, BufferUsages, Features};
use serde_json::Value;

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

pub(super) struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

fn words(list: &Value) -> Vec<u32> {
    serde_json::from_value(list.clone()).unwrap()
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap() as u32
}

/// The words of a module, with each binding renumbered by its rank in its set. wgpu numbers descriptors so.
fn renumbered(spirv: &[u8], slots: &[Value]) -> Vec<u32> {
    const DECORATE: u32 = 4 << 16 | 71;
    const BINDING: u32 = 33;
    const SET: u32 = 34;
    let mut words: Vec<_> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let starts =
        std::iter::successors(Some(5), |&at| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len()));
    let decorations: Vec<_> = starts.filter(|&at| words[at] == DECORATE).collect();
    for &at in &decorations {
        let set = decorations.iter().find(|&&other| words[other + 1..other + 3] == [words[at + 1], SET]);
        if let (BINDING, Some(set)) = (words[at + 2], set.map(|&other| words[other + 3])) {
            let is_before = |slot: &&Value| number(&slot["group"]) == set && number(&slot["index"]) < words[at + 3];
            words[at + 3] = slots.iter().filter(is_before).count() as u32;
        }
    }
    words
}

impl Host {
    pub(super) fn open() -> Option<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        (descriptor.backends, descriptor.flags) = (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
        let adapter = pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()));
        let adapter = adapter.map_err(tests::skip_outside_ci).ok()?;
        let required_features =
            Features::PASSTHROUGH_SHADERS | (adapter.features() & (Features::SHADER_F16 | Features::SUBGROUP));
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Some(Self { device, queue })
    }

    /// Runs a launch, and describes each buffer that is not as expected.
    pub(super) fn run(&self, record: &Value, spirv: &[u8], launch: &Value) -> Vec<String> {
        let slots = record["slots"].as_array().unwrap();
        let binding = |slot: &Value| slot["resource"].as_u64().map(|index| &record["bindings"][index as usize]);
        let name = |slot: &Value| binding(slot).and_then(|binding| binding["name"].as_str());
        let upload = |slot: &Value| {
            let mut words = words(name(slot).map_or(&launch["workgroups"], |name| &launch["buffers"][name]["words"]));
            let is_storage = binding(slot).is_some_and(|binding| binding["kind"] == "storage");
            words.resize(words.len().next_multiple_of(if is_storage { 1 } else { 4 }), 0);
            let contents = &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
            let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC;
            let buffer =
                self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
            let storage = BufferBindingType::Storage { read_only: slot["writable"] == false };
            (buffer, if is_storage { storage } else { BufferBindingType::Uniform })
        };
        let buffers: Vec<_> = slots.iter().map(upload).collect();
        self.dispatch(record, spirv, &buffers, &words(&launch["workgroups"]));
        let compare = |(slot, (buffer, _)): (_, &(wgpu::Buffer, _))| {
            let expected = words(launch["expect"].get(name(slot)?)?);
            let actual = self.download(buffer);
            let at = (0..expected.len()).find(|&at| actual[at] != expected[at])?;
            Some(format!("`{}` word {at} is {:x}, not {:x}", name(slot)?, actual[at], expected[at]))
        };
        slots.iter().zip(&buffers).filter_map(compare).collect()
    }

    fn bind(
        &self,
        slots: &[Value],
        buffers: &[(wgpu::Buffer, BufferBindingType)],
        group: u32,
    ) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
        let (mut types, mut entries) = (Vec::new(), Vec::new());
        for (slot, (buffer, ty)) in slots.iter().zip(buffers).filter(|(slot, _)| number(&slot["group"]) == group) {
            let binding = number(&slot["index"]);
            let ty = wgpu::BindingType::Buffer { ty: *ty, has_dynamic_offset: false, min_binding_size: None };
            types.push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            });
            entries.push(wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        }
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &types });
        let bound = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        (layout, bound)
    }

    fn dispatch(&self, record: &Value, spirv: &[u8], buffers: &[(wgpu::Buffer, BufferBindingType)], grid: &[u32]) {
        let (slots, entry) = (record["slots"].as_array().unwrap(), record["entry"].as_str().unwrap());
        let group_count = slots.iter().map(|slot| number(&slot["group"]) + 1).max().unwrap_or(0);
        let groups: Vec<_> = (0..group_count).map(|group| self.bind(slots, buffers, group)).collect();
        let workgroup_size = <[u32; 3]>::try_from(words(&record["workgroup_size"])).unwrap().into();
        let code = wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![wgpu::PassthroughShaderEntryPoint { name: entry.into(), workgroup_size }].into(),
            spirv: Some(renumbered(spirv, slots).into()),
            ..Default::default()
        };
        let bind_group_layouts = &groups.iter().map(|(layout, _)| Some(layout)).collect::<Vec<_>>();
        let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size: 0 };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            // SAFETY: the code is our compiler's, or glslang's of that, and stays within its buffers.
            module: &unsafe { self.device.create_shader_module_passthrough(code) },
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        (0..).zip(&groups).for_each(|(index, (_, group))| pass.set_bind_group(index, group, &[]));
        pass.dispatch_workgroups(grid[0], grid[1], grid[2]);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        if self.device.poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(PATIENCE) }).is_err() {
            // A panic would wait for the device as it dropped it.
            tests::skip(format!("all further tests, since {} does not end", record["file"]));
            std::process::exit(1);
        }
    }

    fn download(&self, buffer: &wgpu::Buffer) -> Vec<u32> {
        let (sender, receiver) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(&self.device, &self.queue, &buffer.slice(..), move |bytes| {
            sender.send(bytes.unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()).unwrap();
        });
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        receiver.recv().unwrap()
    }
}
