//! The peer of `bench/owasp.py`: only reads and parses the Java files named in a list.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_java::LANGUAGE.into())?;
    for path in std::fs::read_to_string(std::env::args().nth(1).ok_or("name a list of files")?)?.lines() {
        std::hint::black_box(parser.parse(std::fs::read(path)?, None));
    }
    Ok(())
}
