// Rust functions that count their own calls. Prints "NAME COUNT".
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static STEPS: AtomicU64 = AtomicU64::new(0);
static RUNS: AtomicU64 = AtomicU64::new(0);

mod engine {
    #[inline(never)]
    pub fn step<T>(value: T) {
        super::STEPS.fetch_add(1, super::Relaxed); /* step */
        super::black_box(value);
    }
}

trait Job {
    fn run(&self, size: usize);
}

struct Worker;

impl Job for Worker {
    #[inline(never)]
    fn run(&self, size: usize) {
        RUNS.fetch_add(1, Relaxed);
        black_box(vec![0u8; size]);
    }
}

fn main() {
    for i in 0..black_box(100usize) {
        engine::step(i);
        if i % 2 == 0 {
            engine::step(i as f32);
        }
        Worker.run(i);
    }
    println!("step {}\nrun {}", STEPS.load(Relaxed), RUNS.load(Relaxed));
}
