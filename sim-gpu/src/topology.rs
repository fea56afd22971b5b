//! The simulated machine, and the driver's description of it in sysfs.

use crate::clock::GpuClock;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

pub struct Gpu {
    pub id: u32,
    pub clock: GpuClock,
}

pub const GPUS: [Gpu; 2] = [
    Gpu { id: 4321, clock: GpuClock { tick_ns: 10, origin_ticks: 7_000_000_000_000 } },
    Gpu { id: 8765, clock: GpuClock { tick_ns: 40, origin_ticks: 123_456_789 } },
];
pub const VRAM_BYTES: u64 = 4 << 30;
pub const FIRST_RENDER_MINOR: usize = 128;

pub fn gpu_index(id: u32) -> Option<usize> {
    GPUS.iter().position(|gpu| gpu.id == id)
}

/// The folder that stands in for the driver's topology folder.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        write_once().unwrap_or_else(|error| crate::fail(format_args!("no topology: {error}")))
    })
}

/// Named by its content, so that processes share one copy.
fn write_once() -> io::Result<PathBuf> {
    let files = files();
    let mut hasher = DefaultHasher::new();
    // SAFETY: getuid cannot fail.
    (&files, unsafe { libc::getuid() }).hash(&mut hasher);
    let folder = std::env::temp_dir().join(format!("sim-gpu-{:x}", hasher.finish()));
    if !folder.exists() {
        let draft = folder.with_extension(std::process::id().to_string());
        for (name, properties) in files {
            let path = draft.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&draft))?;
            fs::write(path, properties.replace(", ", "\n") + "\n")?;
        }
        if fs::rename(&draft, &folder).is_err() {
            fs::remove_dir_all(draft)?;
        }
    }
    Ok(folder)
}

fn files() -> Vec<(String, String)> {
    // SAFETY: sysconf only reads a value.
    let cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    let mut files = Vec::new();
    let mut put = |name: &str, text: &str| files.push((name.to_owned(), text.to_owned()));
    put("generation_id", "1");
    put("system_properties", "platform_oem 0, platform_id 0, platform_rev 0");
    put("nodes/0/gpu_id", "0");
    put(
        "nodes/0/properties",
        &format!(
            "cpu_cores_count {cores}, simd_count 0, mem_banks_count 1, io_links_count {}",
            GPUS.len()
        ),
    );
    put("nodes/0/mem_banks/0/properties", "heap_type 0, size_in_bytes 17179869184, width 64");
    for (index, gpu) in GPUS.iter().enumerate() {
        let node = index + 1;
        let link = |from, to| format!("type 2, node_from {from}, node_to {to}, weight 20, flags 1");
        let first_simd = 0x8000_1000 + 0x100 * index;
        put(&format!("nodes/0/io_links/{index}/properties"), &link(0, node));
        put(&format!("nodes/{node}/io_links/0/properties"), &link(node, 0));
        put(&format!("nodes/{node}/gpu_id"), &gpu.id.to_string());
        put(&format!("nodes/{node}/properties"), &gpu_properties(index, first_simd));
        put(
            &format!("nodes/{node}/mem_banks/0/properties"),
            &format!("heap_type 1, size_in_bytes {VRAM_BYTES}, width 4096, mem_clk_max 1600"),
        );
        put(
            &format!("nodes/{node}/caches/0/properties"),
            &format!("processor_id_low {first_simd}, level 1, size 16, cache_line_size 64, type 9"),
        );
    }
    files
}

/// A gfx90a with eight compute units.
fn gpu_properties(index: usize, first_simd: usize) -> String {
    const AQL_DOORBELLS: u32 = 2 << 12;
    // With it, pinned host memory keeps its address.
    const SVM_API: u32 = 1 << 27;
    format!(
        "cpu_cores_count 0, simd_count 32, mem_banks_count 1, caches_count 1, io_links_count 1, \
         simd_id_base {first_simd}, max_waves_per_simd 8, lds_size_in_kb 64, wave_front_size 64, \
         array_count 1, simd_arrays_per_engine 1, cu_per_simd_array 8, simd_per_cu 4, \
         max_slots_scratch_cu 32, gfx_target_version 90010, vendor_id 4098, device_id 29711, \
         domain 0, location_id {}, drm_render_minor {}, num_sdma_engines 2, num_sdma_queues_per_engine 8, \
         num_cp_queues 24, max_engine_clk_fcompute 1700, fw_version 78, sdma_fw_version 8, \
         capability {}, unique_id {}, num_xcc 1, num_gws 64",
        (3 + index) << 8,
        FIRST_RENDER_MINOR + index,
        AQL_DOORBELLS | SVM_API,
        index + 1,
    )
}
