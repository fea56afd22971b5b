// Debian's Kokkos has no back end for HIP. So each pattern here runs once on the host, and does
// what that back end would: it launches a kernel from inside the pattern.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>

// From kokkos_launches.hip.
extern "C" void launch();
extern "C" void capture_and_replay(void (*work)(), int times);

static void step() {
  const Kokkos::RangePolicy<> once(0, 1);
  Kokkos::Profiling::pushRegion("solver");
  Kokkos::parallel_for("CG::axpy", once, [](int) { launch(); });
  int norm;
  Kokkos::parallel_reduce("CG::dot", once, [](int, int &) { launch(); }, norm);
  Kokkos::Profiling::popRegion();
  launch();
}

int main() {
  const Kokkos::ScopeGuard kokkos;
  Kokkos::Profiling::ProfilingSection section("warm-up");
  section.start();
  step();
  section.stop();
  capture_and_replay(step, 5);
}
