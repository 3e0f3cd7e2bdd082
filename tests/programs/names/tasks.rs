// Calls an async function 100 times, and a closure as often.
use std::future::Future;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

macro_rules! spin {
    () => {
        for i in 0..200000u64 {
            unsafe { std::ptr::read_volatile(&i) };
        }
    };
}

#[inline(never)]
async fn serve() { /* serve */
    spin!();
}

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    let tidy = || spin!();
    for _ in 0..100 {
        let _ = Box::pin(serve()).as_mut().poll(&mut Context::from_waker(&waker));
        tidy();
    }
}
