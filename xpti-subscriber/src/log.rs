//! This collector's log.

pub static LOG: collector::Log = collector::Log::new("sycl");
