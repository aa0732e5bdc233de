//! Builds the project that MODEL_PROJECT names, as a static library, and links it. That project
//! comes from `aoti-package model.pt2 --name network -o FOLDER`.

use std::{env, path::PathBuf, process::Command};

fn run(command: &mut Command) {
    match command.status() {
        Ok(status) if status.success() => {}
        outcome => panic!("{command:?} failed: {outcome:?}"),
    }
}

fn main() {
    let project = PathBuf::from(env::var_os("MODEL_PROJECT").expect("MODEL_PROJECT is not set"));
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let build = out.join("build");

    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(&project).arg("-B").arg(&build);
    configure.args(["-DBUILD_SHARED_LIBS=OFF", "-DAOTP_BUILD_RUNNER=OFF"]);
    configure.arg("-DCMAKE_INSTALL_LIBDIR=lib");
    configure.arg(format!("-DCMAKE_INSTALL_PREFIX={}", out.display()));
    run(&mut configure);
    let jobs = env::var("NUM_JOBS").unwrap();
    run(Command::new("cmake").arg("--build").arg(&build).args([
        "--target",
        "install",
        "--parallel",
        &jobs,
    ]));

    println!("cargo:rustc-link-search=native={}/lib", out.display());
    println!("cargo:rustc-link-lib=static=network");
    println!("cargo:rerun-if-changed={}", project.display());
    println!("cargo:rerun-if-env-changed=MODEL_PROJECT");
}
