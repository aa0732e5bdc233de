//! Safe owners for a model with one float32 input and one float32 output.

use crate::ffi;
use std::{ffi::CStr, marker::PhantomData, os::raw::c_char, os::raw::c_int, ptr};

/// `message` must give a C string after a failure.
unsafe fn check(status: c_int, message: impl FnOnce() -> *const c_char) -> Result<(), String> {
    match status {
        ffi::OK => Ok(()),
        _ => Err(CStr::from_ptr(message()).to_string_lossy().into_owned()),
    }
}

fn row_major(data: *mut f32, shape: &[i64]) -> ffi::Tensor {
    let mut tensor = ffi::Tensor {
        data: data.cast(),
        dtype: ffi::FLOAT32,
        rank: shape.len() as i32,
        shape: [0; ffi::MAX_RANK],
        strided: 0,
        strides: [0; ffi::MAX_RANK],
    };
    tensor.shape[..shape.len()].copy_from_slice(shape);
    tensor
}

/// The kernels and weights on the GPU. Threads may share it, with an instance each.
pub struct Model(*mut ffi::Model);
unsafe impl Send for Model {}
unsafe impl Sync for Model {}

impl Model {
    pub fn load() -> Result<Self, String> {
        let mut model = Self(ptr::null_mut()); // A failed load also gives a handle to drop.
        unsafe {
            let status = ffi::network_load(ptr::null(), &mut model.0);
            check(status, || ffi::network_model_error(model.0))?;
        }
        Ok(model)
    }

    pub fn instance(&self) -> Result<Instance<'_>, String> {
        let mut instance = Instance(ptr::null_mut(), PhantomData);
        unsafe {
            let status = ffi::network_create(self.0, ptr::null(), &mut instance.0);
            check(status, || ffi::network_error(instance.0))?;
        }
        Ok(instance)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { ffi::network_unload(self.0) }
    }
}

/// A workspace and the model's state. It cannot outlive its model.
pub struct Instance<'model>(*mut ffi::Instance, PhantomData<&'model Model>);
unsafe impl Send for Instance<'_> {}

impl Instance<'_> {
    /// Gives the output and its shape. `x` is mutable, as a model may write its input.
    pub fn run(&mut self, x: &mut [f32], shape: &[i64]) -> Result<(Vec<f32>, Vec<i64>), String> {
        let count = shape.iter().try_fold(1i64, |n, &size| n.checked_mul(size));
        if shape.len() > ffi::MAX_RANK || count != Some(x.len() as i64) {
            return Err(format!("{} values cannot have shape {shape:?}", x.len()));
        }
        let input = row_major(x.as_mut_ptr(), shape);
        let (mut on_gpu, mut planned, mut why) = (input, input, [0; 512]);
        unsafe {
            let status =
                ffi::network_shapes(&mut on_gpu, 1, &mut planned, 1, ptr::null_mut(), &mut why);
            check(status, || why.as_ptr())?;
        }
        let y_shape = planned.shape[..planned.rank as usize].to_vec();
        let mut y = vec![0.0; y_shape.iter().product::<i64>() as usize];
        let output = row_major(y.as_mut_ptr(), &y_shape);
        unsafe {
            let status = ffi::network_run_host(self.0, &input, 1, &output, 1);
            check(status, || ffi::network_error(self.0))?;
        }
        Ok((y, y_shape))
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        unsafe { ffi::network_destroy(self.0) }
    }
}
