//! Figures that describe results. No decision rests on them.

use serde::Serialize;

const RESAMPLES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// The chance of at most `hits` in `tries`. Terms are built as logarithms, which do not underflow.
fn binomial_cdf(hits: u64, tries: u64, chance: f64) -> f64 {
    let first = tries as f64 * (-chance).ln_1p();
    let steps = (0..hits).map(|k| ((tries - k) as f64 / (k + 1) as f64 * chance / (1.0 - chance)).ln());
    let terms = steps.scan(first, |term, step| {
        *term += step;
        Some(term.exp())
    });
    first.exp() + terms.sum::<f64>()
}

/// The two-sided p-value of McNemar's exact test, from the pairs that differ.
pub fn mcnemar(wins: u64, losses: u64) -> f64 {
    (2.0 * binomial_cdf(wins.min(losses), wins + losses, 0.5)).min(1.0)
}

/// The one-sided 95% Clopper-Pearson bound on a share, of which `hits` in `tries` were seen.
pub fn upper_bound(hits: u64, tries: u64) -> f64 {
    let narrowed = (0..50).fold((0.0, 1.0), |(low, high), _| {
        let middle = f64::midpoint(low, high);
        if binomial_cdf(hits, tries, middle) > 0.05 { (middle, high) } else { (low, middle) }
    });
    narrowed.1
}

/// pass^k of one task: the chance that `k` of its runs, drawn without replacement, all passed.
pub fn pass_hat(passed: u64, runs: u64, k: u64) -> Option<f64> {
    (k <= runs)
        .then(|| (0..k).map(|drawn| passed.saturating_sub(drawn) as f64 / (runs - drawn) as f64).product())
}

/// The 95% percentile interval of the mean of `differences`, one for each task.
pub fn bootstrap(differences: &[f64], seed: u64) -> Option<Interval> {
    let tasks = std::num::NonZero::new(differences.len() as u64)?.get();
    let mut random = fastrand::Rng::with_seed(seed);
    let resample =
        |_| (0..tasks).map(|_| differences[random.u64(..tasks) as usize]).sum::<f64>() / tasks as f64;
    let mut means: Vec<_> = (0..RESAMPLES).map(resample).collect();
    means.sort_by(f64::total_cmp);
    Some(Interval { low: means[RESAMPLES / 40], high: means[RESAMPLES - 1 - RESAMPLES / 40] })
}

/// The expected values were computed with SciPy 1.17.1, by the call that each test names.
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn close(got: f64, expected: f64, within: f64) {
        assert!((got - expected).abs() <= within, "{got} is not {expected}");
    }

    /// `binomtest(wins, wins + losses).pvalue`
    #[test]
    fn mcnemar_agrees_with_scipy() {
        for (wins, losses, p) in [(6, 0, 0.03125), (3, 12, 0.03515625), (5, 5, 1.0), (2100, 2000, 0.12206498)]
        {
            close(mcnemar(wins, losses), p, 1e-9);
        }
        assert_eq!(mcnemar(0, 0), 1.0);
    }

    /// `beta.ppf(0.95, hits + 1, tries - hits)`
    #[test]
    fn the_upper_bound_agrees_with_scipy() {
        for (hits, tries, bound) in [(0, 9, 0.2831288356), (2, 40, 0.1491519613), (300, 25000, 0.0131958026)]
        {
            close(upper_bound(hits, tries), bound, 1e-9);
        }
        assert_eq!([upper_bound(0, 0), upper_bound(4, 4)], [1.0; 2]);
    }

    /// `hypergeom.pmf(k, runs, passed, k)`
    #[test]
    fn pass_hat_agrees_with_scipy() {
        for (passed, runs, k, chance) in [(3, 4, 2, 0.5), (7, 10, 4, 0.1666666667), (1, 4, 2, 0.0)] {
            close(pass_hat(passed, runs, k).unwrap(), chance, 1e-9);
        }
        assert_eq!(pass_hat(2, 2, 3), None);
    }

    /// `bootstrap((differences,), mean, method="percentile", n_resamples=200_000)`
    #[test]
    fn the_bootstrap_agrees_with_scipy() {
        let differences: Vec<_> = (0..50).map(|task| f64::from(task * task % 17 - 6) / 10.0).collect();
        let interval = bootstrap(&differences, 1).unwrap();
        close(interval.low, 0.058, 0.006);
        close(interval.high, 0.37, 0.006);
        assert_eq!((bootstrap(&differences, 1), bootstrap(&[], 1)), (Some(interval), None));
    }
}
