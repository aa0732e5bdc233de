//! Runs the model once, on ones of the shape that the arguments give:
//!   MODEL_PROJECT=$PWD/network cargo run --manifest-path examples/rust/Cargo.toml -- 4 64

mod ffi;
mod model;

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let sizes = env::args().skip(1).map(|word| word.parse::<u32>());
    let shape: Vec<i64> = sizes.map(|n| n.map(i64::from)).collect::<Result<_, _>>()?;
    let mut x = vec![1.0; shape.iter().product::<i64>() as usize];

    let model = model::Model::load()?;
    let (y, y_shape) = model.instance()?.run(&mut x, &shape)?;
    println!("{y_shape:?}: {:?}", &y[..y.len().min(8)]);
    Ok(())
}
