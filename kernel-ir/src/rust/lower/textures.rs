//! Textures and samplers. To the library each is a number, which must still be known where it is used.

use naga::common::wgsl::ToWgsl;
use naga::{
    Expression, Handle, ImageClass, ImageDimension, ImageQuery, SampleLevel, Statement, StorageAccess, StorageFormat,
    TypeInner, VectorSize,
};

use super::builder::naga_scalar;
use super::value::{Scalar, Value};
use super::{Flow, Lowerer};
use crate::interface::{self, ResourceType, Stage, TexelFormat, Texture, TextureDimension, TextureKind};
use crate::rust::Result;
use crate::rust::ty::{Prim, Ty};

const FORMATS: [(&str, StorageFormat); 4] = [
    ("Rgba8Unorm", StorageFormat::Rgba8Unorm),
    ("Rgba16Float", StorageFormat::Rgba16Float),
    ("Rgba32Float", StorageFormat::Rgba32Float),
    ("R32Float", StorageFormat::R32Float),
];

const PAIR: Option<VectorSize> = Some(VectorSize::Bi);
const TEXEL: Option<VectorSize> = Some(VectorSize::Quad);

impl Lowerer<'_> {
    /// The types, for naga and for the host, of a `Texture`, a `StorageTexture` or a `Sampler`.
    pub(super) fn handle_type(&self, ty: &Ty) -> Result<(TypeInner, ResourceType)> {
        let (class, kind) = match (ty.library_name(), ty.adt().and_then(|(_, arguments)| arguments.first())) {
            (_, None) => {
                return Ok((TypeInner::Sampler { comparison: false }, ResourceType::Sampler { comparison: false }));
            }
            (Some("Texture"), Some(&Ty::Prim(prim @ (Prim::F32 | Prim::I32 | Prim::U32)))) => {
                let scalar = naga_scalar(prim);
                (
                    ImageClass::Sampled { kind: scalar.kind, multi: false },
                    TextureKind::Sampled { scalar: interface::Scalar::of(scalar) },
                )
            }
            (Some("Texture"), _) => return Err(self.error("a texture holds `f32`, `i32` or `u32`")),
            (_, Some(given)) => {
                let &(_, format) =
                    FORMATS.iter().find(|(name, _)| given.library_name() == Some(name)).ok_or_else(|| {
                        let names = FORMATS.map(|(name, _)| name).join("`, `");
                        self.error(format!("`{given}` is no format of a storage texture"))
                            .help(format!("use one of `{names}`"))
                    })?;
                let kind = TextureKind::Storage { format: TexelFormat(format.to_wgsl()), read: false, write: true };
                (ImageClass::Storage { format, access: StorageAccess::STORE }, kind)
            }
        };
        let texture = Texture { dimension: TextureDimension::D2, kind, multisampled: false };
        Ok((TypeInner::Image { dim: ImageDimension::D2, arrayed: false, class }, ResourceType::Texture(texture)))
    }

    /// The value that stands for a texture or sampler.
    pub(super) fn numbered(&mut self, handle: Handle<Expression>) -> Value {
        self.code.handles.push(handle);
        Value::parts(vec![Scalar::of(Prim::U32, self.code.handles.len() as i128 - 1).into()])
    }

    fn handle(&self, number: &Value) -> Result<Handle<Expression>> {
        number.known_integer().and_then(|number| self.code.handles.get(number as usize).copied()).ok_or_else(|| {
            self.error("which texture or sampler this is must be known at compile time")
                .help("use each in a branch of its own, and choose between the results")
        })
    }

    pub(super) fn texture_intrinsic(&mut self, name: &str, types: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let image = self.handle(&arguments[0])?;
        if name == "texture_size" {
            let size = self.emit(Expression::ImageQuery { image, query: ImageQuery::Size { level: None } });
            return Ok(self.unpacked(size, Prim::U32, PAIR));
        }
        let coordinate =
            self.packed(&arguments[1], if name == "texture_sample" { Prim::F32 } else { Prim::U32 }, PAIR)?;
        let (texel, prim) = match (name, types) {
            ("texture_fetch", &[Ty::Prim(prim)]) => {
                let level = Some(self.operand(Scalar::of(Prim::I32, 0)));
                (Expression::ImageLoad { image, coordinate, array_index: None, sample: None, level }, prim)
            }
            ("texture_sample", _) => {
                let sample = Expression::ImageSample {
                    image,
                    sampler: self.handle(&arguments[2])?,
                    gather: None,
                    coordinate,
                    array_index: None,
                    offset: None,
                    level: if self.code.stage == Stage::Fragment { SampleLevel::Auto } else { SampleLevel::Zero },
                    depth_ref: None,
                    clamp_to_edge: false,
                };
                (sample, Prim::F32)
            }
            _ => {
                let value = self.packed(&arguments[2], Prim::F32, TEXEL)?;
                self.statement(Statement::ImageStore { image, coordinate, array_index: None, value });
                return Ok(Value::unit());
            }
        };
        let texel = self.emit(texel);
        Ok(self.unpacked(texel, prim, TEXEL))
    }
}
