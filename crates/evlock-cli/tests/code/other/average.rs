fn average(total: u32, count: u32) -> u32 {
    total / count // => supported division by zero
}

fn main() {
    let pattern = compile("a+"); // => cited compiled in a loop
    match save(average(1, 0)) {
        Ok(()) => {}
        Err(_) => {} // => supported the error is silently ignored
    }
}
