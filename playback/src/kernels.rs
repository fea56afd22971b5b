//! Gives HIP the archive's fat binaries, kernels and variables, as compiled code would, and puts
//! replacements in the place of kernels.

use crate::{Hip, call};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use symbols::names::{short, truncated};

const WRAPPER_MAGIC: u64 = 0x4849_5046;
const WRAPPER_VERSION: u64 = 1;

pub struct Replacement {
    /// The symbol in the archive.
    pub replaces: String,
    file: PathBuf,
    image: &'static [u8],
    kernel: code_object::Kernel,
}

/// HIP keeps what it is given here until the process ends.
fn lasting(name: &str) -> Result<*const c_char> {
    Ok(CString::new(name)?.into_raw())
}

/// Compiled code names a kernel or a variable by an address on the host.
fn unique_address() -> u64 {
    Box::into_raw(Box::new(0_u64)) as u64
}

pub fn register_binary(hip: Hip, image: &'static [u8]) -> Result<u64> {
    let wrapper = Box::new([WRAPPER_VERSION << 32 | WRAPPER_MAGIC, image.as_ptr() as u64, 0]);
    type Register = unsafe extern "C" fn(*mut [u64; 3]) -> u64;
    // SAFETY: that is the function's type, and the wrapper's layout.
    let binary =
        unsafe { hip.function::<Register>("__hipRegisterFatBinary")?(Box::into_raw(wrapper)) };
    ensure!(binary != 0, "HIP refuses the fat binary");
    Ok(binary)
}

/// # Safety
/// `binary` comes from `register_binary`.
pub unsafe fn register_kernel(hip: Hip, binary: u64, name: &str) -> Result<u64> {
    type Register =
        unsafe extern "C" fn(u64, u64, *const c_char, *const c_char, u32, u64, u64, u64, u64, u64);
    let (stub, name) = (unique_address(), lasting(name)?);
    // SAFETY: that is the function's type, and the compiler too passes null for the rest.
    unsafe {
        hip.function::<Register>("__hipRegisterFunction")?(
            binary,
            stub,
            name,
            name,
            u32::MAX,
            0,
            0,
            0,
            0,
            0,
        )
    };
    Ok(stub)
}

/// # Safety
/// `binary` comes from `register_binary`.
pub unsafe fn register_variable(
    hip: Hip,
    binary: u64,
    name: &str,
    size: u64,
    is_constant: bool,
) -> Result<u64> {
    type Register =
        unsafe extern "C" fn(u64, u64, *const c_char, *const c_char, i32, u64, i32, i32);
    let (shadow, name) = (unique_address(), lasting(name)?);
    // SAFETY: that is the function's type.
    unsafe {
        hip.function::<Register>("__hipRegisterVar")?(
            binary,
            shadow,
            name,
            name,
            0,
            size,
            is_constant.into(),
            0,
        )
    };
    Ok(shadow)
}

/// Returns its address.
///
/// # Safety
/// `binary` comes from `register_binary`.
pub unsafe fn register_managed(
    hip: Hip,
    binary: u64,
    name: &str,
    size: u64,
    alignment: u32,
) -> Result<u64> {
    type Register = unsafe extern "C" fn(u64, *mut u64, *mut u8, *const c_char, u64, u32);
    // Its first value comes as an input.
    let zeros =
        memmap2::MmapMut::map_anon(size as usize).context("a managed variable is too large")?;
    let (pointer, zeros) = (Box::into_raw(Box::new(0)), Box::leak(Box::new(zeros)).as_mut_ptr());
    // SAFETY: that is the function's type, and all that it is given stays.
    unsafe {
        hip.function::<Register>("__hipRegisterManagedVar")?(
            binary,
            pointer,
            zeros,
            lasting(name)?,
            size,
            alignment,
        );
        ensure!(*pointer != 0, "HIP gives the managed variable {name} no memory");
        Ok(*pointer)
    }
}

fn is_called(symbol: &str, name: &str) -> bool {
    symbol == name || short(symbol) == name || truncated(symbol) == name
}

impl Replacement {
    pub fn read(name: &str, file: &Path, recorded: &BTreeSet<String>) -> Result<Self> {
        let replaces =
            match Vec::from_iter(recorded.iter().filter(|kernel| is_called(kernel, name)))[..] {
                [] => bail!("the archive has no kernel {name}; --info lists its kernels"),
                [only] => only.clone(),
                _ if recorded.contains(name) => name.into(),
                [one, other, ..] => {
                    bail!("{name} may mean {one} or {other}: give the whole symbol")
                }
            };
        let shown = file.display();
        let image: &[u8] =
            std::fs::read(file).with_context(|| format!("cannot read {shown}"))?.leak();
        let length = code_object::image_length(|length| image.get(..length));
        let objects = code_object::code_objects(image);
        let object = objects.first().filter(|_| length.is_some_and(|length| length <= image.len()));
        let object = object
            .with_context(|| format!("{shown} is no whole, uncompressed code object or bundle"))?;
        let mut kernels = code_object::kernels(object).with_context(|| shown.to_string())?;
        let own = kernels.iter().position(|kernel| kernel.name == replaces);
        let own = own.or((kernels.len() == 1).then_some(0));
        let own =
            own.with_context(|| format!("{shown} has no kernel {replaces}, nor just one other"))?;
        Ok(Self { replaces, file: file.into(), image, kernel: kernels.swap_remove(own) })
    }

    /// What stands for the kernel in calls: a registered one, or else a module's function.
    pub fn load(&self, hip: Hip, recorded_sizes: &[u32], is_registered: bool) -> Result<u64> {
        let sizes = Vec::from_iter(self.kernel.arguments.iter().map(|argument| argument.size));
        ensure!(
            sizes == recorded_sizes,
            "the kernel in {} takes arguments of {sizes:?} bytes, and {} took {recorded_sizes:?}",
            self.file.display(),
            self.replaces
        );
        let (name, mut module, mut function) = (&self.kernel.name, 0_u64, 0_u64);
        // SAFETY: the image is whole and stays, and each result has a place.
        unsafe {
            if is_registered {
                return register_kernel(hip, register_binary(hip, self.image)?, name);
            }
            let name = lasting(name)?;
            call!(hip, hipModuleLoadData(&raw mut module, self.image.as_ptr()))?;
            call!(hip, hipModuleGetFunction(&raw mut function, module, name))?;
        }
        Ok(function)
    }
}
