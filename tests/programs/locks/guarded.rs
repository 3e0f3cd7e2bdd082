// Two threads that sleep while they hold one Mutex, which is on the heap and so has no name.
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

#[inline(never)]
fn use_it(guard: &Mutex<u32>) {
    for _ in 0..20 {
        sleep(Duration::from_millis(2));
        let mut held = guard.lock().unwrap(); /* TAKES */
        sleep(Duration::from_millis(20)); /* HOLDS */
        *held += 1;
    }
}

fn main() {
    let guard = Arc::new(Mutex::new(0));
    let theirs = guard.clone();
    let other = spawn(move || use_it(&theirs));
    use_it(&guard);
    other.join().unwrap();
}
