//! The workloads in which a caller waits for what it has started. They mirror ../internal/work.

use crate::{field, measure, mix, Outcome};
use rayon::prelude::*;
use rayon::ThreadPool;
use std::ops::Range;
use std::time::{Duration, Instant};

/// As `crate::perform`; `None` if the job is not one of these.
pub(crate) fn perform(json: &str, pool: &ThreadPool) -> Option<(String, Outcome)> {
    let size: usize = field(json, "size");
    let mut found = Outcome::default();
    let run = match field::<String>(json, "kind").as_str() {
        "fib" => measure(|| found.checksum = pool.install(|| fib(size as u64))),
        "skynet" => measure(|| found.checksum = pool.install(|| skynet(0, 10u64.pow(field(json, "depth"))))),
        "loop" | "small-loop" => run_loop(json, size, pool, &mut found),
        "matmul" => matmul(size, pool, &mut found),
        "sort" => sort(size, pool, &mut found),
        "roundtrip" => round_trips(json, pool, &mut found),
        _ => return None,
    };
    Some((run, found))
}

fn scramble(i: usize) -> u64 {
    mix(i as u64 + 1, 3)
}

fn wrapping_sum(terms: impl Iterator<Item = u64>) -> u64 {
    terms.fold(0, u64::wrapping_add)
}

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}

/// The greatest length makes each child a task, as it is for the other contenders.
fn skynet(first: u64, leaves: u64) -> u64 {
    if leaves == 1 {
        return first;
    }
    let each = leaves / 10;
    (0..10u32).into_par_iter().with_max_len(1).map(|i| skynet(first + u64::from(i) * each, each)).sum()
}

fn run_loop(json: &str, size: usize, pool: &ThreadPool, found: &mut Outcome) -> String {
    let mean = field::<u64>(json, "free_steps") << 32;
    let (base, slope) = if field(json, "rising") { (0, 2 * mean / size as u64) } else { (mean, 0) };
    let repeats: u64 = field(json, "tasks");
    let mut out: Vec<u32> = (0..size as u32).collect();
    let item = move |(i, x): (usize, &mut u32)| {
        let i = i as u64;
        *x = x.wrapping_add((mix(i + 1, (base + i * slope) >> 32) >> 32) as u32 | 1);
    };
    let run = measure(|| (0..repeats).for_each(|_| pool.install(|| out.par_iter_mut().enumerate().for_each(item))));
    found.checksum = wrapping_sum(out.iter().zip(0u64..).map(|(&x, i)| u64::from(x).wrapping_mul(2 * i + 1)));
    run
}

struct Matrices {
    side: usize,
    a: Vec<f64>,
    b: Vec<f64>,
    c: *mut f64,
}

// SAFETY: products that run together write different entries of c.
unsafe impl Sync for Matrices {}

type Span = Range<usize>;

fn halves(span: &Span) -> (Span, Span) {
    let middle = span.start + span.len() / 2;
    (span.start..middle, middle..span.end)
}

impl Matrices {
    fn multiply(&self, rows: &Span, columns: &Span, inner: &Span) {
        let longest = rows.len().max(columns.len()).max(inner.len());
        if longest <= 64 {
            for i in rows.clone() {
                // SAFETY: the entries are within c, and no other running product has them.
                let c = unsafe { std::slice::from_raw_parts_mut(self.c.add(i * self.side + columns.start), columns.len()) };
                for k in inner.clone() {
                    add_scaled(c, self.a[i * self.side + k], &self.b[k * self.side..][columns.clone()]);
                }
            }
        } else if longest == rows.len() {
            let (lower, upper) = halves(rows);
            rayon::join(|| self.multiply(&lower, columns, inner), || self.multiply(&upper, columns, inner));
        } else if longest == columns.len() {
            let (lower, upper) = halves(columns);
            rayon::join(|| self.multiply(rows, &lower, inner), || self.multiply(rows, &upper, inner));
        } else {
            let (lower, upper) = halves(inner);
            self.multiply(rows, columns, &lower);
            self.multiply(rows, columns, &upper);
        }
    }
}

fn add_scaled(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}

fn matmul(side: usize, pool: &ThreadPool, found: &mut Outcome) -> String {
    let n = side * side;
    let entries = |from: usize| -> Vec<f64> { (from..from + n).map(|i| (scramble(i) >> 60) as f64).collect() };
    let mut c = entries(0);
    c.fill(0.0); // fresh zeroed memory would take its page faults on the clock
    let matrices = Matrices { side, a: entries(0), b: entries(n), c: c.as_mut_ptr() };
    let all = 0..side;
    let run = measure(|| pool.install(|| matrices.multiply(&all, &all, &all)));
    let weight = |i: usize| scramble(i / side).wrapping_mul(scramble(side + i % side));
    found.checksum = wrapping_sum((0..n).map(|i| weight(i).wrapping_mul(c[i] as u64)));
    run
}

fn sort(size: usize, pool: &ThreadPool, found: &mut Outcome) -> String {
    let mut numbers: Vec<i64> = (0..size).map(|i| scramble(i) as i64).collect();
    let run = measure(|| pool.install(|| numbers.par_sort_unstable()));
    found.tasks = 1 + numbers.windows(2).filter(|pair| pair[0] <= pair[1]).count() as u64;
    found.checksum = wrapping_sum(numbers.iter().map(|&x| mix(x as u64, 2)));
    run
}

fn round_trips(json: &str, pool: &ThreadPool, found: &mut Outcome) -> String {
    let (trips, gap): (usize, _) = (field(json, "tasks"), Duration::from_nanos(field(json, "gap_ns")));
    let mut trip = || pool.install(|| found.tasks += 1);
    if gap.is_zero() {
        return measure(|| (0..trips).for_each(|_| trip()));
    }
    let mut times = vec![Duration::ZERO; trips];
    let run = measure(|| {
        for time in &mut times {
            std::thread::sleep(gap);
            let start = Instant::now();
            trip();
            *time = start.elapsed();
        }
    });
    times.sort();
    found.trip = times[trips / 2];
    run
}
