// Stands in for Coz's crate: the same counters, and the same function that is passed one.
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Counter {
    slot: AtomicUsize,
    kind: i32,
    name: &'static str,
}

extern "C" {
    fn dlsym(handle: usize, name: *const u8) -> usize;
}

impl Counter {
    pub const fn new(kind: i32, name: &'static str) -> Counter {
        Counter { slot: AtomicUsize::new(0), kind, name }
    }

    pub fn increment(&self) {
        if self.slot.swap(1, Ordering::Relaxed) == 0
            && unsafe { dlsym(0, b"_coz_get_counter\0".as_ptr()) } != 0
        {
            println!("{} {}", self.kind, self.name);
        }
    }
}

#[macro_export]
macro_rules! count {
    ($kind:expr, $name:expr) => {{
        static COUNTER: $crate::Counter = $crate::Counter::new($kind, $name);
        COUNTER.increment();
    }};
}
