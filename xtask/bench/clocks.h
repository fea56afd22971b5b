// CPU time, in nanoseconds.
#pragma once
#include <ctime>

inline double read_clock(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

inline double thread_ns() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
inline double process_ns() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }
