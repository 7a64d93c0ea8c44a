//! `onnx`: one launch as an ONNX model, with a report of its form and operators.

use std::path::PathBuf;

use anstream::{print, println};
use kernel_build::steps::{LaunchFile, write_if_changed};
use serde_json::json;

use crate::kernel_file::KernelFile;
use crate::{Result, terminal};

#[derive(clap::Args)]
pub(crate) struct Onnx {
    /// The launch file, which fixes the grid, the lengths and the uniforms
    #[arg(value_name = "LAUNCH.json")]
    launch: PathBuf,
    /// Where the model goes
    #[arg(long, value_name = "MODEL.onnx")]
    out: PathBuf,
    /// Print the graph as text
    #[arg(long, conflicts_with = "json")]
    dump: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Onnx {
    pub(crate) fn execute(&self) -> Result<()> {
        let launch = LaunchFile::read(&self.launch)?;
        let graph = KernelFile::open(&launch.kernel_path()?)?.with_job(&|_| (), |job| launch.translate(job))?;
        write_if_changed(&self.out, &kernel_emit::onnx::write(&graph))?;
        if self.json {
            println!("{}", json!({ "form": graph.form().to_string(), "operators": graph.operators() }));
        } else if self.dump {
            print!("{graph}");
        } else {
            println!("form: {}\noperators: {}", graph.form(), graph.operators().join(", "));
        }
        terminal::status("Wrote", self.out.display().to_string());
        Ok(())
    }
}
