fn main() {
    // The catalog is built in, and Cargo does not notice a new file in it otherwise.
    println!("cargo::rerun-if-changed=config");
}
