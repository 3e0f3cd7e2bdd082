// Spends its time in the standard library, until the file "stop" exists.
use std::hint::black_box;

#[inline(never)]
fn work(numbers: &mut [u32]) {
    for (i, number) in numbers.iter_mut().enumerate() {
        *number = number.wrapping_add(i as u32).wrapping_mul(2654435761);
    }
    numbers.sort_unstable(); /* hot */
    black_box(numbers);
}

#[inline(never)]
fn round_done(round: u32) -> bool {
    std::path::Path::new("stop").exists() && round > 2000
}

fn main() {
    let mut numbers = vec![0; 10000];
    let mut round = 0;
    while !round_done(round) {
        work(&mut numbers);
        round += 1;
    }
}
