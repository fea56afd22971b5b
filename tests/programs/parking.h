// Untraced, the runtimes crash if a thread uses them while their destructors run. So threads work
// on through exit() and the tracer's exit handler, and are parked just before those destructors.
#pragma once
#include <atomic>
#include <cstdlib>
#include <unistd.h>

inline std::atomic<int> working;
inline std::atomic<bool> must_park;

// Before the runtime starts, since handlers run in reverse order.
inline void park_at_exit() {
  atexit([] {
    must_park = true;
    while (working) usleep(50);
  });
}

template <typename Step> void until_parked(Step step) {
  for (working++; !must_park;) step();
  working--;
  for (;;) pause();
}
