//! A panic in a kernel comes back as an error with its line.

use kernel_rt::{Device, Error, ErrorKind, Grid, TexelFormat};
use tests::kernels::rust::faults::{AmongBarriers, BeforeBarrier, Chatter, LastWords, Measure, Raise};

use super::on_these;

/// `code` is part of the line at fault, and of no earlier line.
#[track_caller]
fn assert_fault(device: &Device, launched: Result<(), Error>, code: &str, message: &str) {
    let error = launched.and_then(|()| device.wait()).expect_err(message);
    let lines = include_str!("../../kernels/rust/faults.rs").lines();
    let line = lines.take_while(|line| !line.contains(code)).count() as u32 + 1;
    let site = error.site().filter(|_| error.kind() == ErrorKind::Fault).unwrap_or_else(|| panic!("{device}: {error}"));
    assert_eq!((site.file, site.line, site.message), ("kernels/rust/faults.rs", line, message), "on {device}");
}

#[test]
fn each_kind_of_fault_names_its_line_and_stores_nothing() {
    let faults = [
        ("values[index]", "index out of bounds"),
        ("7 /", "attempt to divide by zero"),
        ("% -1", "attempt to calculate the remainder with overflow"),
        ("values[..2", "slice range out of bounds"),
        (".expect(", "there are few values"),
        ("unreachable!", "entered unreachable code"),
        ("assert!", "five is odd"),
        ("while values[at]", "index out of bounds"),
    ];
    on_these(&tests::own_devices(), |device| {
        let (values, mut out) = (device.upload(&[1, 2, 3])?, device.upload(&[77; 8])?);
        for (kind, (code, message)) in (1..).zip(faults) {
            let launched = Raise { kind: &kind, values: &values, out: &mut out }.launch(device, Grid::threads(8));
            assert_fault(device, launched, code, message);
            assert_eq!(out.to_vec()?[5], 77, "on {device}");
        }
        Raise { kind: &0, values: &values, out: &mut out }.launch(device, Grid::threads(8))?;
        assert_eq!(out.to_vec()?, [-1; 8]);
        Ok(())
    });
}

#[test]
fn no_barrier_waits_for_a_faulted_invocation() {
    on_these(&tests::own_devices(), |device| {
        let (values, mut out) = (device.upload(&[1, 2, 3])?, device.zeroed(64)?);
        let launched = AmongBarriers { values: &values, out: &mut out }.launch(device, Grid::groups(1));
        assert_fault(device, launched, "= values[at]", "index out of bounds");
        let launched = BeforeBarrier { rounds: &5000, values: &values, out: &mut out }.launch(device, Grid::groups(1));
        assert_fault(device, launched, "values[round *", "index out of bounds");
        BeforeBarrier { rounds: &3, values: &values, out: &mut out }.launch(device, Grid::groups(1))?;
        assert_eq!(out.to_vec()?[59..62], [4, 7, 4]);
        Ok(())
    });
}

#[test]
fn an_empty_buffer_has_no_first_element() {
    on_these(&tests::own_devices(), |device| {
        let (values, mut out) = (device.upload(&[])?, device.zeroed(8)?);
        let launched = Raise { kind: &1, values: &values, out: &mut out }.launch(device, Grid::threads(8));
        assert_fault(device, launched, "values[index]", "index out of bounds");
        Ok(())
    });
}

/// The test runs itself again, to see what is printed.
#[test]
fn kernels_print_on_the_cpu_and_the_oracle() {
    if std::env::var_os("CHATTER").is_some() {
        return on_these(&tests::own_devices(), |device| {
            Chatter { values: &device.upload(&[-3, 40])? }.launch(device, Grid::threads(2))?;
            let launched = LastWords { index: &7, out: &mut device.zeroed(1)? }.launch(device, Grid::threads(1));
            assert_fault(device, launched, "out[index]", "index out of bounds");
            Measure { picture: &device.texture(TexelFormat::R32Float, [3, 2])? }.launch(device, Grid::threads(1))
        });
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.args(["kernels_print_on", "--nocapture"]).env("CHATTER", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let lines = "{0} has -003 and (true, [-3, -3]), 0.50 at 0\n{1} has +040 and (false, [-3, -3]), 0.50 at 1\n";
    let lines = &format!("{lines}about to store at 7\nthe picture is 3 wide\n");
    let printers = tests::devices().iter().filter(|it| it.name().starts_with("CPU") || it.name() == "oracle").count();
    assert!(output.status.success() && printed.matches(lines).count() == printers, "{printed}");
}
