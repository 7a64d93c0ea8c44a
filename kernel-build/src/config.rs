//! `kernels.toml`, and the place of the kernel folder in `Cargo.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use kernel_source::Span;
use toml::de::DeValue;

use crate::document::{Document, Item};
use crate::error::{Error, Result};
use crate::folder::{MAX_LAUNCH_BYTES, read_text};
use crate::{Target, digest, files};

/// The name of the configuration in a kernel folder.
pub const CONFIG_FILE: &str = "kernels.toml";

const HOST_TYPES: [&str; 2] = ["glam", "half"];
const VARIANT_KEYS: [&str; 3] = ["overrides", "defines", "generics"];

/// The options of one kernel folder.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The targets that the user listed, which every kernel must then reach.
    pub targets: Option<Vec<Target>>,
    /// Whether a kernel may miss even those, as it may miss a default target.
    pub targets_are_optional: bool,
    /// The folder of committed output, relative to the kernel folder.
    pub generated: Option<PathBuf>,
    /// Whether `a * b + c` is rounded twice.
    pub strict_floats: bool,
    /// Whether the host's vectors and matrices are glam's.
    pub glam: bool,
    /// Whether the host's `f16` and `bf16` are half's.
    pub half: bool,
    /// The variants, by entry point and name.
    pub variants: Vec<Variant>,
    pub(crate) onnx: Vec<ListedLaunch>,
    pub(crate) document: Document,
}

/// A launch file of which the `onnx` target makes a model.
#[derive(Clone, Debug)]
pub(crate) struct ListedLaunch {
    /// Relative to the kernel folder.
    pub(crate) path: String,
    pub(crate) digest: String,
}

/// An entry point with values for its overrides, defines or generics.
#[derive(Clone, Debug, Default)]
pub struct Variant {
    /// The entry point's path, such as `image::blur::main`.
    pub entry: String,
    /// The variant's own name.
    pub name: String,
    /// Values for WGSL's overrides.
    pub overrides: Vec<Setting<Literal>>,
    /// The names for which `#ifdef` holds, sorted.
    pub defines: Vec<String>,
    /// Types and constants for a Rust kernel's generics, as Rust spells them.
    pub generics: Vec<Setting<String>>,
    /// Where the configuration names the entry point.
    pub span: Span,
}

/// A named value of a [`Variant`].
#[derive(Clone, Debug)]
pub struct Setting<T> {
    /// The name in the kernel.
    pub name: String,
    /// The value.
    pub value: T,
    /// Where the configuration gives it.
    pub span: Span,
}

/// The value of an override.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// `true` or `false`.
    Bool(bool),
    /// A number with no point.
    Int(i128),
    /// Any other number.
    Float(f64),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// Prints the settings in a form that does not depend on how the file orders or spells them.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let overrides = self.overrides.iter().map(|setting| format!("{} = {}", setting.name, setting.value));
        let generics = self.generics.iter().map(|setting| format!("<{} = {}>", setting.name, setting.value));
        let defines = self.defines.iter().map(|name| format!("#{name}"));
        f.write_str(&overrides.chain(generics).chain(defines).collect::<Vec<_>>().join(", "))
    }
}

impl Config {
    /// Reads the configuration of a kernel folder, or gives the defaults if it has none.
    pub fn read(folder: &Path) -> Result<Self> {
        let Some(document) = Document::read(&folder.join(CONFIG_FILE))? else { return Ok(Self::default()) };
        let mut config = Self::default();
        document.parse(|root| Error::gather(root.entries()?.iter().map(|item| config.set(item, folder))))?;
        Ok(Self { document, ..config })
    }

    fn set(&mut self, item: &Item, folder: &Path) -> Result<()> {
        match item.key {
            "targets" => {
                let names = Target::ALL.map(Target::name);
                let chosen = item.elements()?.into_iter().map(|name| Ok(Target::ALL[name.choice("target", &names)?]));
                self.targets = Some(Error::gather(chosen)?);
            }
            "generated" => self.generated = Some(item.string()?.into()),
            "float" => self.strict_floats = item.choice("float mode", &["fused", "strict"])? == 1,
            "host-types" => {
                let chosen = Error::gather(item.elements()?.iter().map(|name| name.choice("library", &HOST_TYPES)))?;
                (self.glam, self.half) = (chosen.contains(&0), chosen.contains(&1));
            }
            "onnx" => self.onnx = Error::gather(item.elements()?.iter().map(|path| listed_launch(path, folder)))?,
            "variants" => {
                let variants = Error::gather(item.entries()?.iter().map(variants_of))?;
                self.variants = variants.into_iter().flatten().collect();
            }
            _ => return Err(item.unknown_key(&["targets", "generated", "float", "host-types", "onnx", "variants"])),
        }
        Ok(())
    }

    /// The targets to build, each once and in a fixed order.
    pub fn targets(&self) -> Vec<Target> {
        let chosen = self.targets.as_deref().unwrap_or(&Target::DEFAULT);
        Target::ALL.into_iter().filter(|target| chosen.contains(target)).collect()
    }

    /// The options that reach every kernel, as the lock keeps them.
    pub(crate) fn options(&self) -> BTreeMap<String, String> {
        let targets: Vec<_> = self.targets().into_iter().map(Target::name).collect();
        let float = if self.strict_floats { "strict" } else { "fused" };
        let mut options = BTreeMap::from([("targets".into(), targets.join(", ")), ("float".into(), float.into())]);
        let libraries = HOST_TYPES.into_iter().zip([self.glam, self.half]).filter_map(|(name, on)| on.then_some(name));
        if self.glam || self.half {
            options.insert("host-types".into(), libraries.collect::<Vec<_>>().join(", "));
        }
        options
    }
}

impl Variant {
    /// The path of the entry point's module, and the entry point's name.
    #[cfg(feature = "compiler")]
    pub fn split(&self) -> (&str, &str) {
        self.entry.rsplit_once("::").unwrap_or(("", &self.entry))
    }

    /// The name of this variant among the options in the lock.
    pub(crate) fn option_name(&self) -> String {
        format!("variants.{}.{}", self.entry, self.name)
    }

    fn set(&mut self, item: &Item) -> Result<()> {
        match item.key {
            "overrides" => self.overrides = settings(item, literal)?,
            "generics" => self.generics = settings(item, generic_argument)?,
            "defines" => {
                self.defines = Error::gather(item.elements()?.iter().map(define))?;
                self.defines.sort();
                self.defines.dedup();
            }
            _ => return Err(item.unknown_key(&VARIANT_KEYS)),
        }
        Ok(())
    }
}

fn listed_launch(item: &Item, folder: &Path) -> Result<ListedLaunch> {
    let path = item.string()?;
    if !files::stays_inside(path) || !path.ends_with(".json") || !folder.join(path).is_file() {
        return Err(item.error(format!("`{path}` is not a .json file in the kernel folder")));
    }
    let digest = digest::of_bytes(read_text(&folder.join(path), MAX_LAUNCH_BYTES)?.as_bytes());
    Ok(ListedLaunch { path: path.to_owned(), digest })
}

fn variants_of(entry: &Item) -> Result<Vec<Variant>> {
    Error::gather(entry.entries()?.iter().map(|item| {
        if VARIANT_KEYS.contains(&item.key) {
            let help = format!("write `[variants.\"{}\".NAME]`", entry.key);
            return Err(item.error("this variant has no name").help(help));
        }
        let (path, name, span) = (entry.key.replace("r#", ""), item.key.to_owned(), entry.key_span());
        let mut variant = Variant { entry: path, name, span, ..Variant::default() };
        Error::gather(item.entries()?.iter().map(|item| variant.set(item)))?;
        Ok(variant)
    }))
}

fn settings<T>(table: &Item, read: fn(&Item) -> Result<T>) -> Result<Vec<Setting<T>>> {
    let setting = |item: &Item| Ok(Setting { name: item.key.to_owned(), value: read(item)?, span: item.key_span() });
    Error::gather(table.entries()?.iter().map(setting))
}

fn literal(item: &Item) -> Result<Literal> {
    match item.value() {
        DeValue::Boolean(value) => Ok(Literal::Bool(*value)),
        DeValue::Integer(_) => item.integer().map(Literal::Int),
        DeValue::Float(value) => value.as_str().parse().map(Literal::Float).map_err(|_| item.mismatch("a number")),
        _ => Err(item.mismatch("a number, `true` or `false`")),
    }
}

fn generic_argument(item: &Item) -> Result<String> {
    match item.value() {
        DeValue::String(name) => Ok(name.to_string()),
        DeValue::Boolean(_) | DeValue::Integer(_) => Ok(literal(item)?.to_string()),
        _ => Err(item.mismatch("a type in quotes, an integer, `true` or `false`")),
    }
}

fn define(item: &Item) -> Result<String> {
    let name = item.string()?;
    if name.is_empty() || name.contains(|character: char| character != '_' && !character.is_alphanumeric()) {
        return Err(item
            .error(format!("`{name}` is not a name"))
            .help("a define has no value; use an override for one"));
    }
    Ok(name.to_owned())
}

/// The kernel folder that the manifest in `package` names, if it names one.
pub(crate) fn configured_folder(package: &Path) -> Result<Option<PathBuf>> {
    let Some(document) = Document::read(&package.join("Cargo.toml"))? else { return Ok(None) };
    document.parse(|mut item| {
        for key in ["package", "metadata", "kernels"] {
            let Some(inner) = item.get(key)? else { return Ok(None) };
            item = inner;
        }
        let dir = |item: &Item| {
            if item.key == "dir" { item.string().map(PathBuf::from) } else { Err(item.unknown_key(&["dir"])) }
        };
        Ok(Error::gather(item.entries()?.iter().map(dir))?.pop())
    })
}
