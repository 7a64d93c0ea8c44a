//! The Rust bindings: host structs with codecs, constants, and a launch struct and a record for each entry point.
//!
//! Each kernel file gives a [`Fragment`], which a build can cache, and [`assemble`] joins the fragments. The text is a
//! function of its arguments alone. It names nothing that a user's type could shadow, and users' text stays text in it.

mod assemble;
mod code;
mod constants;
mod docs;
mod launch;
pub mod names;
mod record;
mod stage;
mod structs;
mod types;

use kernel_ir::Module;
use kernel_ir::interface::EntryPoint;

pub use assemble::{Part, Root, assemble};
pub use types::HostTypes;

use self::code::Code;
use self::names::{Case, Scope};
use self::structs::Structs;
use crate::{ptx, shader};

/// A kernel file under one set of defines or generics.
#[derive(Debug)]
pub struct Lowering {
    /// What the front end made of it.
    pub module: Module,
    /// The first variant that needs it, or nothing for the file as it stands.
    pub variant: Option<String>,
}

/// One entry point in one variant, with its code.
#[derive(Debug)]
pub struct Kernel {
    /// The name in its record, such as `image::blur::main` or `image::blur::main.wide`.
    pub name: String,
    /// The digest of all that its code depends on.
    pub digest: String,
    /// The index of its [`Lowering`].
    pub lowering: usize,
    /// Its interface.
    pub entry: EntryPoint,
    /// The variant's name.
    pub variant: Option<String>,
    /// The variant's overrides or generics, as the source would spell them.
    pub values: Vec<(String, String)>,
    /// The variant's defines.
    pub defines: Vec<String>,
    /// Whether `a * b + c` is rounded twice.
    pub strict: bool,
    /// Whether its overrides lack values, which variants give. It is then left out of the list of all kernels.
    pub is_template: bool,
    /// Its code for each target.
    pub artifacts: Vec<Artifact>,
    /// If it can fault, the file that lists the sites, relative to the bindings.
    pub sites: Option<String>,
}

/// A kernel's code for one target.
#[derive(Debug)]
pub struct Artifact {
    /// The target's name in `kernels.toml`.
    pub target: &'static str,
    /// The file for its [bytes](Content::bytes), or with the end of its symbol, relative to the bindings.
    pub path: String,
    /// The code, and what a host must know to run it.
    pub content: Content,
}

/// What an [`Artifact`] holds.
#[derive(Debug)]
pub enum Content {
    /// Machine code that is linked into the program.
    Cpu {
        /// The function that gives it.
        symbol: String,
    },
    /// A module for NVIDIA's driver.
    Ptx(ptx::Artifact),
    /// A shader.
    Shader(shader::Artifact),
    /// Nothing, for this reason.
    Missing(String),
}

impl Content {
    /// The bytes of the artifact's own file, if it has one. The CPU code of a kernel file's entry points shares one.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Ptx(ptx) => Some(ptx.text.as_bytes()),
            Self::Shader(shader) => Some(&shader.bytes),
            Self::Cpu { .. } | Self::Missing(_) => None,
        }
    }
}

/// The items of one kernel file's module, indented for their depth.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    /// The module's doc comment.
    pub docs: String,
    /// The host structs, each after those that it contains.
    pub structs: Vec<Definition>,
    /// The constants and the launch structs.
    pub items: String,
    /// The names of the launch structs whose records are among all kernels.
    pub launches: Vec<String>,
}

/// A host struct with its impls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// The name in Rust.
    pub name: String,
    /// The file that declares it, which may be an import.
    pub file: String,
    /// The items.
    pub code: String,
    /// The indices of the structs among its fields.
    pub contains: Vec<usize>,
}

/// Writes the bindings of the file at `path`, for a module `depth` levels below the root.
pub fn write(path: &str, depth: usize, lowerings: &[Lowering], kernels: &[Kernel], host: HostTypes) -> Fragment {
    let mut type_names = Scope::new(Case::Camel);
    let structs = Structs::collect(lowerings, host, &mut type_names);
    let launches = launch::names(kernels, &mut type_names);

    let mut items = Code::new(depth);
    constants::write(&mut items, lowerings, &structs);
    for (kernel, name) in kernels.iter().zip(&launches) {
        let declared = &lowerings[kernel.lowering].module.declarations;
        launch::write(&mut items, name, kernel, &structs, declared, &record::Place { path, depth });
    }
    let mut docs = Code::new(depth - 1);
    docs.docs(lowerings.first().map_or("", |lowering| &lowering.module.declarations.docs));
    let launches =
        kernels.iter().zip(launches).filter(|(kernel, _)| !kernel.is_template).map(|(_, name)| name).collect();
    Fragment { docs: docs.finish(), structs: structs.definitions(depth), items: items.finish(), launches }
}
