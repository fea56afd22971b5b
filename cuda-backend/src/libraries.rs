//! Finds the driver and CUPTI at run time. Neither is linked.

use bindings::cuda::*;
use collector::{c_bytes, loaded};
use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Names a CUPTI for programs that bring none.
const CUPTI_VARIABLE: &str = "DAGPROF_CUPTI";
/// The first whose driver tells the names and arguments of kernels.
const OLDEST_DRIVER: c_int = 12040;
/// The numbers in the file names of the CUPTIs whose records are known, newest first.
const MAJOR_VERSIONS: [c_int; 2] = [13, 12];

macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*);)* }) => {
        #[allow(non_snake_case, dead_code)]
        pub struct $table {
            pub library: Library,
            $(pub $name: unsafe extern "C" fn($($argument),*) -> u32,)*
        }

        impl $table {
            fn of(library: Library) -> Result<Self, String> {
                // SAFETY: each has the type that its header declares. The table keeps the library.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).map_err(|_| {
                            format!("{} is missing: CUDA 12.4 or later is needed", stringify!($name))
                        })?,)*
                        library,
                    })
                }
            }
        }
    };
}

functions!(Driver {
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuFuncGetName(*mut *const c_char, CUfunction);
    cuFuncGetParamInfo(CUfunction, usize, *mut usize, *mut usize);
    cuKernelGetName(*mut *const c_char, CUkernel);
    cuKernelGetParamInfo(CUkernel, usize, *mut usize, *mut usize);
    cuGraphGetNodes(CUgraph, *mut CUgraphNode, *mut usize);
    cuGraphGetEdges_v2(CUgraph, *mut CUgraphNode, *mut CUgraphNode, *mut u64, *mut usize);
    cuGraphNodeGetType(CUgraphNode, *mut CUgraphNodeType);
    cuGraphKernelNodeGetParams_v2(CUgraphNode, *mut CUDA_KERNEL_NODE_PARAMS);
    cuGraphMemcpyNodeGetParams(CUgraphNode, *mut CUDA_MEMCPY3D);
    cuGraphMemsetNodeGetParams(CUgraphNode, *mut CUDA_MEMSET_NODE_PARAMS);
    cuGraphChildGraphNodeGetGraph(CUgraphNode, *mut CUgraph);
});

functions!(Cupti {
    cuptiSubscribe(*mut CUpti_SubscriberHandle, CUpti_CallbackFunc, *mut c_void);
    cuptiUnsubscribe(CUpti_SubscriberHandle);
    cuptiEnableCallback(u32, CUpti_SubscriberHandle, CUpti_CallbackDomain, u32);
    cuptiGetCallbackName(CUpti_CallbackDomain, u32, *mut *const c_char);
    cuptiGetResultString(u32, *mut *const c_char);
    cuptiGetTimestamp(*mut u64);
    cuptiGetStreamIdEx(CUcontext, CUstream, u8, *mut u32);
    cuptiGetGraphId(CUgraph, *mut u32);
    cuptiGetGraphNodeId(CUgraphNode, *mut u64);
    cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc, CUpti_BuffersCallbackCompleteFunc);
    cuptiActivityEnable(CUpti_ActivityKind);
    cuptiActivityDisable(CUpti_ActivityKind);
    cuptiActivityFlushAll(u32);
    cuptiActivityGetNextRecord(*mut u8, usize, *mut *mut CUpti_Activity);
    cuptiActivityGetNumDroppedRecords(CUcontext, u32, *mut usize);
});

static LOADED: OnceLock<(Driver, Cupti)> = OnceLock::new();

pub fn driver() -> &'static Driver {
    &LOADED.get().expect("no callback comes before the libraries").0
}

pub fn cupti() -> &'static Cupti {
    &LOADED.get().expect("no callback comes before the libraries").1
}

/// The value that a function of either library writes, if it succeeds.
pub fn ask<T: Default>(call: impl FnOnce(*mut T) -> u32) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == 0).then_some(value)
}

/// The loaded files whose names start so.
pub fn loaded_files(start: &str) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    loaded::visit_until(|file| {
        let path = Path::new(OsStr::from_bytes(loaded::name(file)));
        let name = path.file_name().unwrap_or_default();
        paths.extend(name.as_bytes().starts_with(start.as_bytes()).then(|| path.into()));
        false
    });
    paths
}

/// The program's own comes first: the driver serves only one.
fn places_of_cupti(driver_version: c_int) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for runtime in loaded_files("libcudart.so") {
        // As in a toolkit or in conda, and as in the wheels of CUDA 12.
        folders.extend(["", "../../cuda_cupti/lib"].map(|from| runtime.with_file_name(from)));
    }
    folders.push(PathBuf::new());
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
    for toolkit in toolkits.map(PathBuf::from).chain(["/usr/local/cuda".into()]) {
        folders.extend(["lib64", "extras/CUPTI/lib64"].map(|inside| toolkit.join(inside)));
    }
    let mut places = loaded_files("libcupti");
    places.extend(std::env::var_os(CUPTI_VARIABLE).filter(|path| !path.is_empty()).map(Into::into));
    if places.is_empty() {
        let majors = MAJOR_VERSIONS.into_iter().filter(|major| major * 1000 <= driver_version);
        let names = Vec::from_iter(majors.map(|major| format!("libcupti.so.{major}")));
        places.extend(folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))));
    }
    places
}

pub fn load() -> Result<(), String> {
    // SAFETY: it is loaded already, so no initializer runs.
    let driver = unsafe { Library::open(Some("libcuda.so.1"), RTLD_LAZY | libc::RTLD_NOLOAD) };
    let driver = Driver::of(driver.map_err(|_| "libcuda.so.1 is not loaded")?)?;
    // SAFETY: this needs no initialized driver.
    let version = ask(|version| unsafe { (driver.cuDriverGetVersion)(version) });
    // SAFETY: CUPTI's initializers touch nothing of the program's.
    let open = |path: &PathBuf| unsafe { Library::new(path) }.ok();
    let places = places_of_cupti(version.unwrap_or(OLDEST_DRIVER));
    let cupti = places.iter().find_map(open).ok_or_else(|| match &places[..] {
        [only] if only.is_absolute() => format!("{} cannot be loaded", only.display()),
        _ => format!("no CUPTI was found. Name a libcupti.so.12 or .13 in {CUPTI_VARIABLE}"),
    })?;
    let libraries = (driver, Cupti::of(cupti)?);
    LOADED.set(libraries).map_err(|_| "the driver started twice".into())
}

/// For what one of CUPTI's functions returns.
pub fn check(status: u32) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: it gives a static C string.
    let name =
        unsafe { ask(|name| (cupti().cuptiGetResultString)(status, name)).map(|own| c_bytes(own)) };
    Err(format!(
        "CUPTI gave error {status} ({})",
        String::from_utf8_lossy(name.unwrap_or_default())
    ))
}
