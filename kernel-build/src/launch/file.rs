//! The JSON that describes one launch.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use kernel_source::{Span, suggest};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::config::{Literal, Setting, Variant};
use crate::error::{Error, Result};
use crate::folder::{MAX_LAUNCH_BYTES, language_of, read_text};

/// How the name of a launch file's own kernel may end, for each language.
pub(crate) const KERNEL_EXTENSIONS: [[&str; 2]; 2] = [["wgsl", "WGSL"], ["rs", "RS"]];

/// A launch file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `workgroups` and `buffers`")]
pub struct LaunchFile {
    kernel: Option<PathBuf>,
    pub(super) entry: Option<String>,
    workgroups: Option<Extent>,
    threads: Option<Extent>,
    #[serde(default)]
    overrides: BTreeMap<String, Value>,
    #[serde(default)]
    generics: BTreeMap<String, Value>,
    #[serde(default)]
    defines: Vec<String>,
    /// What the buffers start with.
    #[serde(default)]
    pub buffers: BTreeMap<String, Given>,
    /// What they must end with.
    #[serde(default)]
    pub expect: BTreeMap<String, Given>,
    #[serde(default)]
    pub(super) onnx: GraphOptions,
    #[serde(default, rename = "why")]
    _why: IgnoredAny,
    #[serde(skip)]
    pub(super) path: PathBuf,
}

/// How a launch is exported as a graph.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct GraphOptions {
    pub(super) inputs: Vec<String>,
    pub(super) length: Option<String>,
    pub(super) reorder: bool,
    pub(super) require: Option<Requirement>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Requirement {
    Dense,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected an integer under 2^32, with no point or quotes, or a list of one to three")]
enum Extent {
    Count(u32),
    X([u32; 1]),
    Xy([u32; 2]),
    Xyz([u32; 3]),
}

/// The content of a buffer, in one of its forms.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Content {
    pub(super) words: Option<Vec<u32>>,
    pub(super) values: Option<Value>,
    pub(super) file: Option<PathBuf>,
    /// That many elements, all zero.
    pub(super) zeros: Option<u32>,
    /// How far a float among expected `values` may be off.
    pub(super) tolerance: Option<f64>,
    #[serde(default, rename = "binding")]
    _binding: IgnoredAny,
    #[serde(default, rename = "group")]
    _group: IgnoredAny,
    #[serde(default, rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default, rename = "why")]
    _why: IgnoredAny,
}

/// The content of a buffer, for which a bare list of words may stand.
#[derive(Debug)]
pub struct Given(pub(super) Content);

impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Content::default()))
    }
}

impl<'de> Visitor<'de> for Given {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of words, or an object with `words`, `values`, `file` or `zeros`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Self, A::Error> {
        Ok(Self(Content { words: Some(Vec::deserialize(SeqAccessDeserializer::new(words))?), ..self.0 }))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self, A::Error> {
        Content::deserialize(MapAccessDeserializer::new(fields)).map(Self)
    }
}

impl LaunchFile {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        if language_of(&path.to_string_lossy()).is_some() {
            let example = r#"{ "threads": 64, "buffers": { "data": { "zeros": 64 } } }"#;
            return Err(Error::new(format!("`{}` is a kernel, and not a launch file", path.display()))
                .help(format!("name `{}`, with content such as {example}", path.with_extension("json").display())));
        }
        let launch =
            serde_json::from_str(&read_text(path, MAX_LAUNCH_BYTES)?).map_err(|error| syntax_error(path, &error))?;
        Ok(Self { path: path.to_owned(), ..launch })
    }

    pub(crate) fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(format!("{}: {message}", self.path.display()))
    }

    /// A path in the launch file, which is relative to it.
    pub(super) fn beside(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }

    /// The kernel file.
    pub fn kernel_path(&self) -> Result<PathBuf> {
        if let Some(path) = &self.kernel {
            return Ok(self.beside(path));
        }
        let [wgsl, rust] = KERNEL_EXTENSIONS
            .map(|spellings| spellings.map(|it| self.path.with_extension(it)).into_iter().find(|path| path.is_file()));
        let problem = match (wgsl, rust) {
            (Some(path), None) | (None, Some(path)) => return Ok(path),
            (None, None) => "there is no .wgsl or .rs file of the same name",
            (Some(_), Some(_)) => "there is both a .wgsl and a .rs file of the same name",
        };
        Err(self.error(problem).help("name the kernel file with \"kernel\""))
    }

    /// The size of the grid, in workgroups of this size.
    pub fn groups(&self, size: [u32; 3]) -> Result<[u32; 3]> {
        let axes = |extent: &Extent| match *extent {
            Extent::Count(x) | Extent::X([x]) => [x, 1, 1],
            Extent::Xy([x, y]) => [x, y, 1],
            Extent::Xyz(axes) => axes,
        };
        match (&self.workgroups, &self.threads) {
            (Some(groups), None) => Ok(axes(groups)),
            (None, Some(threads)) => Ok([0, 1, 2].map(|axis| axes(threads)[axis].div_ceil(size[axis]))),
            _ => Err(self.error("give either \"workgroups\" or \"threads\"")),
        }
    }

    /// The overrides, defines and generics, as a variant with no name.
    pub(super) fn variant(&self) -> Result<Variant> {
        let literal = |value: &Value| {
            let integer = value.as_number().and_then(serde_json::Number::as_i128).map(Literal::Int);
            integer.or(value.as_f64().map(Literal::Float)).or(value.as_bool().map(Literal::Bool))
        };
        let generic = |value: &Value| value.as_str().map(str::to_owned).or(literal(value).map(|it| it.to_string()));
        Ok(Variant {
            entry: self.entry.clone().unwrap_or_default(),
            overrides: self.settings(&self.overrides, literal)?,
            generics: self.settings(&self.generics, generic)?,
            defines: self.defines.clone(),
            ..Variant::default()
        })
    }

    fn settings<T>(
        &self,
        given: &BTreeMap<String, Value>,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Vec<Setting<T>>> {
        Error::gather(given.iter().map(|(name, json)| {
            let value = read(json).ok_or_else(|| self.error(format!("`{name}` cannot have the value {json}")))?;
            Ok(Setting { name: name.clone(), value, span: Span::default() })
        }))
    }
}

fn syntax_error(path: &Path, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let message = text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message);
    let at = |message: &str| Error::new(format!("{}:{}:{}: {message}", path.display(), error.line(), error.column()));
    // serde quotes the unknown key, and then the known ones.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => {
            at(&format!("unknown key `{key}`")).help(suggest(key, quoted))
        }
        _ if error.is_data() => at(message),
        _ => at(&format!("this is not JSON: {message}"))
            .note("JSON has no comments, and \"nan\" and \"inf\" need quotes"),
    }
}
