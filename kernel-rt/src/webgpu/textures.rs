//! Textures and samplers on wgpu.

use std::sync::Arc;

use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{self, ImageClass, ImageDimension, ScalarKind, StorageAccess, TypeInner};
use wgpu::{BindingType, StorageTextureAccess, TextureFormat, TextureSampleType, TextureUsages, TextureViewDimension};

use super::Gpu;
use super::pipeline::source;
use super::variant::refused;
use crate::backend::{Memory, Value};
use crate::gpu::lock;
use crate::record::{Access, Shader};
use crate::{Codec, Device, Error, ErrorKind, Filter, Kernel, Sampler, TexelFormat, Texture, Wrap};

impl From<TexelFormat> for TextureFormat {
    fn from(format: TexelFormat) -> Self {
        macro_rules! same {
            ($($name:ident)*) => { match format { $(TexelFormat::$name => Self::$name,)* } };
        }
        same!(R8Unorm Rg8Unorm Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Rgba16Float R32Float R32Uint R32Sint Rg32Float
            Rgba32Float Rgba32Uint Rgba32Sint)
    }
}

/// A texture or a sampler, ready to be bound.
pub(super) enum Handle {
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Handle {
    pub(super) fn resource(&self) -> wgpu::BindingResource<'_> {
        match self {
            Self::View(view) => wgpu::BindingResource::TextureView(view),
            Self::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        }
    }
}

impl Gpu {
    pub(super) fn create_texture(&self, format: TexelFormat, [width, height]: [u32; 2]) -> Result<Arc<Memory>, Error> {
        let (format, most) = (TextureFormat::from(format), self.limits.max_texture_dimension_2d);
        if width.max(height) > most {
            let why = format!("a texture of {width} by {height} texels is past the device's limit of {most}");
            return Err(Error::new(ErrorKind::Limit, why));
        }
        let wanted = TextureUsages::COPY_SRC
            | TextureUsages::COPY_DST
            | TextureUsages::TEXTURE_BINDING
            | TextureUsages::STORAGE_BINDING
            | TextureUsages::RENDER_ATTACHMENT;
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wanted & format.guaranteed_format_features(self.device.features()).allowed_usages,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Ok(Arc::new(texture.create_view(&wgpu::TextureViewDescriptor::default())))
    }

    pub(super) fn write_texture(&self, texture: &wgpu::Texture, bytes: &[u8]) {
        let layout = rows(bytes.len() / texture.height() as usize);
        self.queue.write_texture(texture.as_image_copy(), bytes, layout, texture.size());
    }

    pub(super) fn read_texture(&self, texture: &wgpu::Texture, bytes: &mut [u8]) -> Result<(), Error> {
        let row = bytes.len() / texture.height() as usize;
        let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            let to = wgpu::TexelCopyBufferInfo { buffer, layout: rows(pitch) };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        };
        self.staged(pitch as u64 * u64::from(texture.height()), copy, |staged| {
            bytes
                .chunks_mut(row)
                .zip(staged.chunks(pitch))
                .for_each(|(out, padded)| out.copy_from_slice(&padded[..row]));
        })
    }

    /// What stands for an argument whose binding is a texture or a sampler.
    pub(super) fn handle(&self, value: Value<'_>) -> Result<Handle, Error> {
        let sampler = match value {
            Value::Buffer(region) => return Ok(Handle::View(region.memory::<wgpu::TextureView>()?.clone())),
            Value::Uniform(uniform) => Sampler::decode(&uniform.to_vec())?,
        };
        let mut samplers = lock(&self.samplers);
        let known = samplers.iter().position(|(other, _)| *other == sampler).unwrap_or_else(|| {
            samplers.push((sampler, self.device.create_sampler(&describe(sampler))));
            samplers.len() - 1
        });
        Ok(Handle::Sampler(samplers[known].1.clone()))
    }
}

fn rows(pitch: usize) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch as u32), rows_per_image: None }
}

fn describe(sampler: Sampler) -> wgpu::SamplerDescriptor<'static> {
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
    });
    let (filter, mipmap_filter) = match sampler.filter {
        Filter::Nearest => (wgpu::FilterMode::Nearest, wgpu::MipmapFilterMode::Nearest),
        Filter::Linear => (wgpu::FilterMode::Linear, wgpu::MipmapFilterMode::Linear),
    };
    let (mag_filter, min_filter) = (filter, filter);
    wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        ..Default::default()
    }
}

/// A group and a binding in it.
type Place = (u32, u32);

/// The place and type of each texture and sampler of a kernel, as its WGSL declares and uses them.
pub(super) fn handle_types(kernel: &Kernel, shader: &Shader) -> Result<Vec<(Place, BindingType)>, Error> {
    if kernel.bindings.iter().all(|binding| binding.access != Access::Handle) {
        return Ok(Vec::new());
    }
    let module = naga::front::wgsl::parse_str(source(shader)).map_err(refused)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(refused)?;
    let typed = module.global_variables.iter().filter_map(|(global, variable)| {
        let is_sampled = info.get_entry_point(0).sampling_set.iter().any(|pair| pair.image == global);
        let at = variable.binding?;
        Some(((at.group, at.binding), binding_type(&module.types[variable.ty].inner, is_sampled)?))
    });
    Ok(typed.collect())
}

fn binding_type(ty: &TypeInner, filterable: bool) -> Option<BindingType> {
    let (view_dimension, class) = match *ty {
        TypeInner::Sampler { comparison: true } => {
            return Some(BindingType::Sampler(wgpu::SamplerBindingType::Comparison));
        }
        TypeInner::Sampler { .. } => return Some(BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
        TypeInner::Image { dim, arrayed, class } => (dimension(dim, arrayed), class),
        _ => return None,
    };
    let sample_type = match class {
        ImageClass::Storage { format, access } => {
            let access = match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE)) {
                (true, true) => StorageTextureAccess::ReadWrite,
                (true, false) => StorageTextureAccess::ReadOnly,
                (false, _) => StorageTextureAccess::WriteOnly,
            };
            let format = wgpu_naga_bridge::map_storage_format_from_naga(format);
            return Some(BindingType::StorageTexture { access, format, view_dimension });
        }
        ImageClass::Sampled { kind: ScalarKind::Sint, .. } => TextureSampleType::Sint,
        ImageClass::Sampled { kind: ScalarKind::Uint, .. } => TextureSampleType::Uint,
        ImageClass::Depth { .. } => TextureSampleType::Depth,
        _ => TextureSampleType::Float { filterable },
    };
    Some(BindingType::Texture { sample_type, view_dimension, multisampled: class.is_multisampled() })
}

fn dimension(dimension: ImageDimension, is_array: bool) -> TextureViewDimension {
    match (dimension, is_array) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    }
}

impl Device {
    /// The program's own view of a texture, of any shape and format, for kernels and stages to use.
    ///
    /// # Errors
    /// If this is no wgpu device.
    pub fn adopt_wgpu_texture(&self, view: wgpu::TextureView) -> Result<Texture, Error> {
        self.gpu()?;
        let size = [view.texture().width(), view.texture().height()];
        Ok(Texture { region: self.adopt::<u8>(view, 0).region, format: None, size, is_native: true })
    }
}

impl Texture {
    /// The view of the whole texture, if it is on a wgpu device. It can be drawn to where its format allows that.
    pub fn as_wgpu(&self) -> Option<&wgpu::TextureView> {
        self.region.memory().ok()
    }
}
