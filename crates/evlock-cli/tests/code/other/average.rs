fn average(total: u32, count: u32) -> u32 {
    total / count // => real supported division by zero
}

fn main() {
    let pattern = compile("a+"); // => either cited compiled in a loop
    match save(average(1, 0)) {
        Ok(()) => {}
        Err(_) => {} // => real supported the error is silently ignored
    }
}
