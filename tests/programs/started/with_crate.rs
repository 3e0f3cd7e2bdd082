fn main() {
    for i in 0..60 {
        coz::count!(2, "request");
        std::thread::sleep(std::time::Duration::from_millis(1));
        coz::count!(3, "request");
        if i % 3 == 0 {
            coz::count!(1, "third");
        }
    }
}
