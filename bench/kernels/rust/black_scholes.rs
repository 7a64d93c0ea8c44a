//! European call and put prices, one option per invocation.

use kernel_rt::prelude::*;

pub struct Params {
    pub n: u32,
    pub rate: f32,
    pub volatility: f32,
}

/// Standard normal distribution function (Abramowitz and Stegun 26.2.17).
fn normal_cdf(d: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.2316419 * d.abs());
    let poly = t * (0.31938153 + t * (-0.35656378 + t * (1.7814779 + t * (-1.821256 + t * 1.3302744))));
    let tail = 0.3989423 * (-0.5 * d * d).exp() * poly;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[kernel(workgroup = 256)]
pub fn main(t: Thread, params: Params, spot: &[f32], strike: &[f32], years: &[f32], call: &mut [f32], put: &mut [f32]) {
    let Params { n, rate, volatility } = params;
    let i = t.global_id().x as usize;
    if i >= n as usize {
        return;
    }
    let (s, k, time) = (spot[i], strike[i], years[i]);
    let spread = volatility * time.sqrt();
    let d1 = ((s / k).ln() + (rate + 0.5 * volatility * volatility) * time) / spread;
    let discounted = k * (-rate * time).exp();
    let price = s * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call[i] = price;
    put[i] = price - s + discounted;
}
