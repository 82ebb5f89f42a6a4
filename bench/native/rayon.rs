//! The workloads on Rayon. The command line and the output are those of ../child.go.

mod joining;

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Reads a field of a work.Job. The JSON is flat and machine-written, so a search finds it.
fn field<T: FromStr + Default>(json: &str, key: &str) -> T {
    let rest = match json.split_once(&format!("\"{key}\":")) {
        Some((_, rest)) => rest,
        None => return T::default(),
    };
    let text = rest.split([',', '}']).next().unwrap_or(rest).trim_matches('"');
    text.parse().unwrap_or_else(|_| panic!("bad {key} in {json}"))
}

thread_local! {
    static TASKS: Cell<u64> = const { Cell::new(0) };
    static LEAVES: Cell<u64> = const { Cell::new(0) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

fn count_task() {
    TASKS.with(|n| n.set(n.get() + 1));
}

/// Keeps the optimiser from moving arithmetic across a lock or an unlock.
/// Debian 12's rustc has no black_box.
fn barrier(mut x: u64) -> u64 {
    // SAFETY: the assembly is a comment.
    unsafe { std::arch::asm!("/* {0} */", inout(reg) x) };
    x
}

fn spin(x: u64, steps: u64) -> u64 {
    barrier(mix(barrier(x), steps))
}

fn mix(mut x: u64, steps: u64) -> u64 {
    for _ in 0..steps {
        x = (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    x
}

/// Room for OpenSSL's SHA_CTX.
type Sha1Context = [u32; 24];

#[link(name = "crypto")]
extern "C" {
    fn SHA1_Init(context: *mut Sha1Context) -> i32;
    fn SHA1_Update(context: *mut Sha1Context, data: *const u8, len: usize) -> i32;
    fn SHA1_Final(digest: *mut u8, context: *mut Sha1Context) -> i32;
}

#[derive(Clone, Copy)]
struct Node {
    state: [u8; 20],
    depth: u32,
}

impl Node {
    fn new(prefix: &[u8], suffix: u32, depth: u32) -> Node {
        let mut message = [0; 24];
        let len = prefix.len() + 4;
        message[..prefix.len()].copy_from_slice(prefix);
        message[prefix.len()..len].copy_from_slice(&suffix.to_be_bytes());
        let mut state = [0; 20];
        let mut context = MaybeUninit::uninit();
        // SAFETY: SHA1_Init fills the context, len is within message, and a digest is 20 bytes.
        unsafe {
            SHA1_Init(context.as_mut_ptr());
            SHA1_Update(context.as_mut_ptr(), message.as_ptr(), len);
            SHA1_Final(state.as_mut_ptr(), context.as_mut_ptr());
        }
        Node { state, depth }
    }

    fn child(&self, i: u32) -> Node {
        Node::new(&self.state, i, self.depth + 1)
    }

    fn uniform(&self) -> f64 {
        let [.., a, b, c, d] = self.state;
        f64::from(u32::from_be_bytes([a & 0x7f, b, c, d])) / 2147483648.0
    }
}

/// Mirrors work.Board.
#[derive(Clone, Copy)]
struct Board {
    open: u32,
    left: u32,
    right: u32,
}

impl Board {
    fn free(self) -> u32 {
        self.open & !(self.left | self.right)
    }

    fn place(self, nth: u32) -> Board {
        let rest = (0..nth).fold(self.free(), |rest, _| rest & (rest - 1));
        let queen = rest & rest.wrapping_neg();
        Board { open: self.open & !queen, left: (self.left | queen) << 1, right: (self.right | queen) >> 1 }
    }
}

/// Keeps what tasks write away from what they read.
#[repr(align(128))]
struct Apart<T>(T);

/// What a run found, beside the workers' tallies.
#[derive(Default)]
struct Outcome {
    tasks: u64,
    checksum: u64,
    trip: Duration,
}

struct Job {
    kind: String,
    depth: u32,
    fanout: u32,
    root_fanout: u32,
    seed: u32,
    probability: f64,
    log_branching: f64,
    tasks: u64,
    free_steps: u64,
    held_steps: u64,
    gap: Duration,
    size: u32,
    checksum: Apart<Mutex<u64>>,
    solutions: Apart<AtomicU64>,
}

impl Job {
    fn parse(json: &str) -> Job {
        let probability: f64 = field(json, "probability");
        Job {
            kind: field(json, "kind"),
            depth: field(json, "depth"),
            fanout: field(json, "fanout"),
            root_fanout: field(json, "root_fanout"),
            seed: field(json, "seed"),
            probability,
            log_branching: (1.0 - probability).ln(),
            tasks: field(json, "tasks"),
            free_steps: field(json, "free_steps"),
            held_steps: field(json, "held_steps"),
            gap: Duration::from_nanos(field(json, "gap_ns")),
            size: field(json, "size"),
            checksum: Apart(Mutex::new(0)),
            solutions: Apart(AtomicU64::new(0)),
        }
    }

    /// With `nested`, each parent waits in a scope of its own, which spares the threads a shared count.
    fn run(&self, pool: &ThreadPool, nested: bool) {
        let root = Node::new(&[0; 16], self.seed, 0);
        match (self.kind.as_str(), nested) {
            ("tree", false) => pool.scope(|s| self.tree(s, self.depth)),
            ("tree", true) => pool.install(|| self.nested_tree(self.depth)),
            ("flat", _) => pool.scope(|s| self.flat(s)),
            ("outside", _) => pool.in_place_scope(|s| self.flat(s)),
            ("chain", _) => pool.scope(|s| chain(s, self.tasks)),
            ("locks", _) => pool.scope(|s| self.locks(s, self.depth)),
            ("uts", false) => pool.scope(|s| self.uts(s, root)),
            ("uts", true) => pool.install(|| self.nested_uts(root)),
            ("grain", false) => pool.scope(|s| self.grain(s, self.depth)),
            ("grain", true) => pool.install(|| self.nested_grain(self.depth)),
            ("nqueens", false) => pool.scope(|s| self.queens(s, self.empty_board())),
            ("nqueens", true) => pool.install(|| self.nested_queens(self.empty_board())),
            (kind, _) => panic!("unknown kind of job: {kind}"),
        }
    }

    fn tree<'s>(&'s self, scope: &Scope<'s>, below: u32) {
        for _ in 0..self.visit_level(below) {
            scope.spawn(move |s| self.tree(s, below - 1));
        }
    }

    fn nested_tree(&self, below: u32) {
        wait_for_children(self.visit_level(below), |_| self.nested_tree(below - 1));
    }

    fn flat(&self, scope: &Scope) {
        for _ in 0..self.tasks {
            scope.spawn(|_| count_task());
            if !self.gap.is_zero() {
                std::thread::sleep(self.gap);
            }
        }
    }

    fn locks<'s>(&'s self, scope: &Scope<'s>, below: u32) {
        for _ in 0..self.visit_level(below) {
            scope.spawn(move |s| self.locks(s, below - 1));
        }
        let x = spin(u64::from(below) + 1, self.free_steps);
        let mut checksum = self.checksum.0.lock().unwrap();
        *checksum = checksum.wrapping_add(spin(x, self.held_steps));
    }

    fn uts<'s>(&'s self, scope: &Scope<'s>, node: Node) {
        for i in 0..self.visit_node(&node) {
            scope.spawn(move |s| self.uts(s, node.child(i)));
        }
    }

    fn nested_uts(&self, node: Node) {
        wait_for_children(self.visit_node(&node), |i| self.nested_uts(node.child(i)));
    }

    fn grain<'s>(&'s self, scope: &Scope<'s>, below: u32) {
        for _ in 0..self.visit_level(below) {
            scope.spawn(move |s| self.grain(s, below - 1));
        }
        spin(u64::from(below) + 1, self.free_steps);
    }

    fn nested_grain(&self, below: u32) {
        wait_for_children(self.visit_level(below), |_| self.nested_grain(below - 1));
        spin(u64::from(below) + 1, self.free_steps);
    }

    fn empty_board(&self) -> Board {
        Board { open: (1 << self.size) - 1, left: 0, right: 0 }
    }

    fn queens<'s>(&'s self, scope: &Scope<'s>, board: Board) {
        for i in 0..self.visit_board(board) {
            scope.spawn(move |s| self.queens(s, board.place(i)));
        }
    }

    fn nested_queens(&self, board: Board) {
        wait_for_children(self.visit_board(board), |i| self.nested_queens(board.place(i)));
    }

    /// Counts a full board and returns how many placements come next.
    fn visit_board(&self, board: Board) -> u32 {
        if board.open == 0 {
            self.solutions.0.fetch_add(1, Ordering::Relaxed);
        }
        board.free().count_ones()
    }

    /// Counts a task of a regular tree and returns how many children it has.
    fn visit_level(&self, below: u32) -> u32 {
        count_task();
        if below > 0 { self.fanout } else { 0 }
    }

    /// Counts a node of an unbalanced tree and returns how many children it has.
    fn visit_node(&self, node: &Node) -> u32 {
        let children = if node.depth >= self.depth {
            0
        } else if self.root_fanout == 0 {
            (((1.0 - node.uniform()).ln() / self.log_branching) as u32).min(100)
        } else if node.depth == 0 {
            self.root_fanout
        } else {
            self.fanout * u32::from(node.uniform() < self.probability)
        };
        count_task();
        LEAVES.with(|n| n.set(n.get() + u64::from(children == 0)));
        DEPTH.with(|n| n.set(n.get().max(node.depth)));
        children
    }
}

fn wait_for_children(count: u32, child: impl Fn(u32) + Sync) {
    if count > 0 {
        let child = &child;
        rayon::scope(|s| (0..count).for_each(|i| s.spawn(move |_| child(i))));
    }
}

fn chain(scope: &Scope, left: u64) {
    count_task();
    if left > 1 {
        scope.spawn(move |s| chain(s, left - 1));
    }
}

/// Sums and clears the workers' counts: tasks, leaves and depth.
fn drain_tallies(pool: &ThreadPool) -> (u64, u64, u32) {
    pool.broadcast(|_| (TASKS.with(Cell::take), LEAVES.with(Cell::take), DEPTH.with(Cell::take)))
        .into_iter()
        .fold((0, 0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1, sum.2.max(one.2)))
}

fn process_cpu_ns() -> i64 {
    use std::os::raw::{c_int, c_long};
    const CLOCK_PROCESS_CPUTIME_ID: c_int = 2;
    extern "C" {
        fn clock_gettime(clock: c_int, now: *mut [c_long; 2]) -> c_int;
    }
    let mut now = [0; 2];
    // SAFETY: Linux's timespec is two longs.
    unsafe { clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    now[0] as i64 * 1_000_000_000 + now[1] as i64
}

/// Returns the wall and CPU time that `f` takes, as JSON.
fn measure(f: impl FnOnce()) -> String {
    let (cpu, wall) = (process_cpu_ns(), Instant::now());
    f();
    format!(r#"{{"wall_ns":{},"cpu_ns":{}}}"#, wall.elapsed().as_nanos(), process_cpu_ns() - cpu)
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes * 1024)
}

/// Does a job, and returns the time of the part that counts with what it found.
fn perform(json: &str, pool: &ThreadPool, nested: bool) -> (String, Outcome) {
    joining::perform(json, pool).unwrap_or_else(|| {
        let job = Job::parse(json);
        let run = measure(|| job.run(pool, nested));
        let checksum = job.checksum.0.into_inner().unwrap() + job.solutions.0.into_inner();
        (run, Outcome { checksum, ..Outcome::default() })
    })
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    assert!(args.len() == 5, "usage: peer CONTENDER WORKERS WARM-UP-JOB TIMED-JOB");
    let (contender, workers, warm_up, timed) = (&args[1], &args[2], &args[3], &args[4]);
    let nested = contender == "rayon-nested";
    let pool = ThreadPoolBuilder::new()
        .num_threads(workers.parse().expect("WORKERS is a number"))
        .stack_size(64 << 20) // a waiting parent runs stolen tasks on top of its own frames
        .build()
        .expect("start the pool");
    perform(warm_up, &pool, nested);
    drain_tallies(&pool);

    let (run, outcome) = perform(timed, &pool, nested);
    let silence = measure(|| std::thread::sleep(Duration::from_nanos(field(timed, "silence_ns"))));
    let (tasks, leaves, depth) = drain_tallies(&pool);
    let (tasks, checksum, trip) = (tasks + outcome.tasks, outcome.checksum, outcome.trip.as_nanos());
    let answer = format!(r#"{{"tasks":{tasks},"leaves":{leaves},"depth":{depth},"checksum":{checksum}}}"#);
    let peak = peak_bytes().unwrap_or(0);
    println!(r#"{{"run":{run},"silence":{silence},"peak_bytes":{peak},"trip_ns":{trip},"answer":{answer}}}"#);
}
