//! The error bounds of the native targets, against `f64`. The oracle stands for `float = "strict"`.

use kernel_rt::{Device, Grid};
use tests::kernels::numbers::{accuracy, methods, widen};

#[path = "../kernels/numbers/methods.rs"]
#[allow(unreachable_pub, reason = "`pub` is for the bindings")]
mod source;

const EDGES: [f32; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -3.0,
    2.0,
    1e-45,
    1e-39,
    f32::MIN_POSITIVE,
    f32::MAX,
    88.7,
    -103.0,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// Through wgpu, the looser bounds of WGSL apply.
fn native_devices() -> impl Iterator<Item = &'static Device> {
    tests::devices().iter().filter(|device| !device.name().contains("wgpu"))
}

/// All pairs of edges, and then numbers of every size. The oracle gets fewer.
fn inputs(device: &Device) -> Vec<[f32; 2]> {
    let mut random = fastrand::Rng::with_seed(6);
    let number = |random: &mut fastrand::Rng| match random.u8(..4) {
        0 => f32::from_bits(random.u32(..)),
        1 => 1.0 + (random.f32() - 0.5) / 16.0,
        _ => (random.f32() * 2.0 - 1.0) * 2f32.powi(random.i32(-12..=16)),
    };
    let edges = EDGES.into_iter().flat_map(|x| EDGES.map(|y| [x, y]));
    let others = std::iter::repeat_with(|| [number(&mut random), number(&mut random)]);
    edges.chain(others).take(if device.name() == "oracle" { 1024 } else { 200_000 }).collect()
}

/// The error in units of the last place. A NaN where a number belongs, or the reverse, is infinitely wrong.
fn ulps(found: f32, exact: f64) -> f64 {
    let nearest = exact as f32;
    if found == nearest || (found.is_nan() && exact.is_nan()) {
        return 0.0;
    }
    // Past the greatest number, infinity is one more step.
    let clamp = |value: f64| value.clamp(-(2f64.powi(128)), 2f64.powi(128));
    let below = nearest.abs().min(f32::MAX.next_down());
    let error = (clamp(found.into()) - clamp(exact)).abs() / f64::from(below.next_up() - below);
    if error.is_nan() { f64::INFINITY } else { error }
}

#[test]
fn built_in_functions_keep_their_bounds() {
    for device in native_devices() {
        let pairs = inputs(device);
        let mut results = device.zeroed(pairs.len()).unwrap();
        let kernel = accuracy::Main { pairs: &device.upload(&pairs).unwrap(), results: &mut results };
        kernel.launch(device, Grid::threads(pairs.len())).unwrap();
        for (pair, found) in pairs.iter().zip(results.to_vec().unwrap()) {
            let [x, y] = pair.map(f64::from);
            let relative = [
                ("/", x / y, 2.5),
                ("sqrt", x.sqrt(), 1.0),
                ("inverseSqrt", 1.0 / x.sqrt(), 4.0),
                ("exp", x.exp(), 4.0),
                ("log", x.ln(), 4.0),
                ("tanh", x.tanh(), 4.0),
            ];
            for ((name, exact, bound), found) in relative.into_iter().zip(found) {
                assert!(ulps(found, exact) <= bound, "on {device}, {name} of {pair:?} is {found:e}, not {exact:e}");
            }
            for (exact, found) in [(x.sin(), found[6]), (x.cos(), found[7])] {
                let is_close = (f64::from(found) - exact).abs() <= 2f64.powi(-20) || (found.is_nan() && exact.is_nan());
                assert!(
                    is_close || (x.is_finite() && x.abs() > 65536.0),
                    "on {device}, a sine of {x:e} is {found}, not {exact}"
                );
            }
        }
    }
}

#[test]
fn rust_methods_have_the_special_cases_of_std() {
    for device in native_devices() {
        let pairs: Vec<_> = inputs(device).into_iter().take(4096).collect();
        let mut results = device.zeroed(pairs.len()).unwrap();
        let kernel = methods::Main { pairs: &device.upload(&pairs).unwrap(), results: &mut results };
        kernel.launch(device, Grid::threads(pairs.len())).unwrap();
        for (&[x, y], found) in pairs.iter().zip(results.to_vec().unwrap()) {
            for (position, (found, expected)) in found.into_iter().zip(source::methods(x, y)).enumerate() {
                // The error of a power grows with its exponent, and `std` overflows early in `asinh`.
                let bound = if position == 0 { 256.0 } else { 16.0 };
                let is_close = ulps(found, expected.into()) <= bound || (position == 7 && x.abs() > 1e38);
                assert!(is_close, "on {device}, method {position} of {x:e} and {y:e} is {found:e}, not {expected:e}");
            }
        }
    }
}

#[test]
fn an_integer_extends_by_its_own_sign() {
    for device in tests::devices().iter().filter(|device| device.supports(widen::Main::KERNEL).is_ok()) {
        let mut words = device.upload(&[1 << 31, 7, 7]).unwrap();
        widen::Main { words: &mut words }.launch(device, Grid::groups(1)).unwrap();
        assert_eq!(words.to_vec().unwrap(), [1 << 31, 0, u32::MAX], "on {device}");
    }
}
