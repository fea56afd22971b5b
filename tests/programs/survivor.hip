// Programs that are hard on a tracer: `survivor CASE`.
#include "common.h"
#include "parking.h"
#include <atomic>
#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

char **arguments;

hipGraphExec_t chain(int *sum) {
  hipGraph_t graph = new_graph();
  hipGraphNode_t last = add_tagged(graph, sum, 1);
  for (int tag = 2; tag <= 8; tag++) last = add_tagged(graph, sum, tag, {last});
  return instantiate(graph);
}

// It launches until the process ends, and counts the calls that have returned.
void keep_launching(std::atomic<uint64_t> *launches) {
  hipGraphExec_t exec = chain(nullptr);
  hipStream_t stream = new_stream();
  std::thread([=] {
    until_parked([=] {
      CHECK(hipGraphLaunch(exec, stream));
      if (++*launches % 8 == 0) CHECK(hipStreamSynchronize(stream));
    });
  }).detach();
}

// Counters that outlive the process, in the file `counts`.
std::atomic<uint64_t> *lasting_counters() {
  const int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (ftruncate(file, 16) != 0) abort();
  return static_cast<std::atomic<uint64_t> *>(
      mmap(nullptr, 16, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

// A mark says whose it is and which, and ends with padding of a length that follows from that.
void mark(int thread, uint64_t number) {
  const std::string padding(number % 300, static_cast<char>('a' + number % 26));
  roctxMarkA((std::to_string(thread) + " " + std::to_string(number) + " " + padding).c_str());
}

void wait_for(const std::atomic<uint64_t> *counters) {
  while (!counters[0] || !counters[1]) usleep(100);
  usleep(number(arguments, "after"));
}

void marks_until_killed() {
  std::atomic<uint64_t> *counters = lasting_counters();
  for (int thread = 0; thread < 2; thread++)
    std::thread([=] {
      for (;; counters[thread]++) mark(thread, counters[thread]);
    }).detach();
  wait_for(counters);
  kill(getpid(), SIGKILL);
}

void launches_until(void (*end)()) {
  park_at_exit();
  std::atomic<uint64_t> *counters = lasting_counters();
  keep_launching(&counters[0]), keep_launching(&counters[1]);
  wait_for(counters);
  end();
}

// The program sets it itself, once the simulator and HIP have written their own files.
void limit_file_size() {
  const char *bytes = getenv("FILE_SIZE_LIMIT");
  const rlimit limit{bytes ? std::stoul(bytes) : RLIM_INFINITY, RLIM_INFINITY};
  if (bytes && setrlimit(RLIMIT_FSIZE, &limit) != 0) abort();
}

void counted_marks() {
  limit_file_size();
  for (int number = 0; number < 20'000; number++) mark(0, number);
  printf("marked\n");
}

void launches_and_marks() {
  int *sum = new_sum();
  hipGraphExec_t exec = chain(sum);
  for (int round = 0; round < 2000; round++) {
    if (round == 1) limit_file_size();
    if (round == 1000 && number(arguments, "remove")) std::filesystem::remove_all("dagprof-trace");
    CHECK(hipGraphLaunch(exec, nullptr));
    mark(0, round);
  }
  CHECK(hipDeviceSynchronize());
  printf("sum %d\n", *sum);
}

// Half the children run another program.
void forks_while_launching() {
  int *sum = new_sum();
  hipGraphExec_t exec = chain(sum);
  std::atomic<int> launches = 0;
  std::thread launcher([&] {
    // Looking a function up makes the tracer take the loader's lock, which a child needs too.
    for (void *self = dlopen(nullptr, RTLD_NOW); launches < 3000; launches++)
      CHECK(reinterpret_cast<decltype(&hipGraphLaunch)>(dlsym(self, "hipGraphLaunch"))(exec,
                                                                                       nullptr));
  });
  int statuses = 0;
  for (int child = 0, status; child < 100; child++, statuses += WEXITSTATUS(status)) {
    if (fork() == 0) {
      mark(9, child);
      if (child % 2) execlp("false", "false", nullptr);
      _exit(1);
    }
    wait(&status);
  }
  launcher.join();
  CHECK(hipDeviceSynchronize());
  printf("sum %d, statuses %d\n", *sum, statuses);
}

void short_threads() {
  int *sum = new_sum();
  hipGraphExec_t exec = chain(sum);
  hipStream_t stream = new_stream();
  for (int thread = 0; thread < 10'000; thread++)
    std::thread([=] { CHECK(hipGraphLaunch(exec, stream)); }).join();
  CHECK(hipStreamSynchronize(stream));
  printf("sum %d\n", *sum);
}

void pauses() {
  int *sum = new_sum();
  hipGraphExec_t exec = chain(sum);
  hipStream_t stream = new_stream();
  tagged<<<1, 1, 0, stream>>>(nullptr, held | 1);
  for (int round = 0; round < 1000; round++) {
    roctxProfilerPause(0);
    CHECK(hipGraphLaunch(exec, stream));
    roctxProfilerResume(0);
    CHECK(hipGraphLaunch(exec, stream));
    CHECK(hipStreamSynchronize(stream));
  }
  printf("sum %d\n", *sum);
}

} // namespace

int main(int, char **argv) {
  arguments = argv;
  const std::map<std::string, void (*)()> cases = {
      {"marks", marks_until_killed},
      {"killed", [] { launches_until([] { kill(getpid(), SIGKILL); }); }},
      {"exits", [] { launches_until([] { exit(3); }); }},
      {"counted", counted_marks},
      {"long", launches_and_marks},
      {"forks", forks_while_launching},
      {"threads", short_threads},
      {"pauses", pauses},
  };
  cases.at(argv[1])();
  return 3;
}
