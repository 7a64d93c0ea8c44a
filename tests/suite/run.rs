//! Each launch in `cases/run/` leaves its exact words, on every device.

use std::fs;
use std::path::Path;

use kernel_rt::record::Access;
use kernel_rt::{Argument, Device, Error, Grid, Kernel};
use serde_json::Value;

#[test]
fn every_case_gives_its_words_on_every_device() {
    let mut failures = Vec::new();
    for path in tests::files("cases/run", "json") {
        let launch: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let kernel = kernel_of(&path, &launch);
        for device in tests::devices() {
            let wrong = run(device, kernel, &launch).unwrap_or_else(|error| vec![error.to_string()]);
            failures.extend(wrong.iter().map(|wrong| format!("{} on {device}: {wrong}", kernel.name)));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn kernel_of(path: &Path, launch: &Value) -> &'static Kernel {
    let fits = |kernel: &&Kernel| {
        Path::new(kernel.source.path).file_stem() == path.file_stem()
            && launch["entry"].as_str().is_none_or(|entry| entry == kernel.source.entry)
            && kernel.name.ends_with(".launch") == launch["overrides"].is_object()
    };
    tests::run_cases::ALL.iter().copied().find(fits).unwrap_or_else(|| panic!("{} has no kernel", path.display()))
}

fn words(list: &Value) -> Vec<u32> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Launches the kernel, and describes each buffer that is not as expected.
fn run(device: &Device, kernel: &'static Kernel, launch: &Value) -> Result<Vec<String>, Error> {
    let initial = |name: &str| words(&launch["buffers"][name]["words"]);
    let mut resources = Vec::new();
    for binding in kernel.bindings {
        let words = initial(binding.name);
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take(binding.ty.min_bytes() as usize);
        resources.push((binding, bytes.collect::<Vec<_>>(), device.upload(&words)?));
    }
    let arguments = resources.iter_mut().map(|(binding, bytes, buffer)| match binding.access {
        Access::Uniform => Argument::uniform_bytes(bytes),
        Access::Write => Argument::write(buffer),
        _ => Argument::read(buffer),
    });
    let groups: [u32; 3] = words(&launch["workgroups"]).try_into().unwrap();
    device.launch(kernel, Grid::groups(groups), &arguments.collect::<Vec<_>>())?;

    let mut wrong = Vec::new();
    for (name, expected) in launch["expect"].as_object().unwrap() {
        let used = resources.iter().find(|(binding, ..)| binding.name == name);
        let (actual, expected) = (used.map_or_else(|| Ok(initial(name)), |it| it.2.to_vec())?, words(expected));
        if let Some(at) = (0..actual.len().max(expected.len())).find(|&at| actual.get(at) != expected.get(at)) {
            wrong.push(format!("`{name}` word {at} is {:x?}, not {:x?}", actual.get(at), expected.get(at)));
        }
    }
    Ok(wrong)
}
