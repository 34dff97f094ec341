//! Quantities such as money, held as whole millionths so that sums are exact.

const PLACES: usize = 6;
pub(crate) const UNIT: u64 = 1_000_000;

/// The largest amount or limit.
pub(crate) const MAX: u64 = 10_000_000_000_000 * UNIT;

/// Reads the decimal that was written, which is the shortest one to give this float, and rounds up past
/// six places. None if it is negative or above [`MAX`].
pub(crate) fn millionths(number: f64) -> Option<u64> {
    // Adding zero drops the sign of a negative zero.
    let text = (number + 0.0).to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let kept: u64 = format!("{whole}{fraction:0<PLACES$.PLACES$}").parse().ok()?;
    kept.checked_add((fraction.len() > PLACES).into()).filter(|&amount| amount <= MAX)
}

pub(crate) fn show(millionths: u64) -> String {
    let text = format!("{}.{:0PLACES$}", millionths / UNIT, millionths % UNIT);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
