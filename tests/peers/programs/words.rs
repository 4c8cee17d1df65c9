// Iterators and generics, for inline chains with Rust's names.
use std::collections::BTreeMap;

fn main() {
    let mut counts = BTreeMap::new();
    for word in std::env::args().filter(|word| !word.is_empty()) {
        *counts.entry(word.len()).or_insert(0usize) += word.bytes().map(usize::from).sum::<usize>();
    }
    println!("{}", counts.values().max().unwrap_or(&0));
}
