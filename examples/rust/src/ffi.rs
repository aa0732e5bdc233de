//! The part of network.h that this example uses. Its layouts and values never change.

use std::os::raw::{c_char, c_int, c_void};

pub const MAX_RANK: usize = 8;
pub const OK: c_int = 0;
pub const FLOAT32: c_int = 12;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tensor {
    pub data: *mut c_void,
    pub dtype: c_int,
    pub rank: i32,
    pub shape: [i64; MAX_RANK],
    pub strided: i32,
    pub strides: [i64; MAX_RANK],
}

#[repr(C)]
pub struct Model([u8; 0]);
#[repr(C)]
pub struct Instance([u8; 0]);

extern "C" {
    pub fn network_shapes(
        inputs: *mut Tensor,
        input_count: usize,
        outputs: *mut Tensor,
        output_count: usize,
        workspace_bytes: *mut usize,
        why: *mut [c_char; 512],
    ) -> c_int;
    pub fn network_load(options: *const c_void, model: *mut *mut Model) -> c_int;
    pub fn network_model_error(model: *const Model) -> *const c_char;
    pub fn network_unload(model: *mut Model);
    pub fn network_create(
        model: *mut Model,
        options: *const c_void,
        instance: *mut *mut Instance,
    ) -> c_int;
    pub fn network_error(instance: *const Instance) -> *const c_char;
    pub fn network_destroy(instance: *mut Instance);
    pub fn network_run_host(
        instance: *mut Instance,
        inputs: *const Tensor,
        input_count: usize,
        outputs: *const Tensor,
        output_count: usize,
    ) -> c_int;
}
