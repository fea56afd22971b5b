// A parent that uses no GPU starts 8 workers, by fork alone and with exec. Once all have launched a
// graph, they get SIGTERM, which they only note, and a second later SIGKILL.
#include "common.h"
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

[[noreturn]] static void work(int ready) {
  signal(SIGTERM, [](int) { (void)!write(STDOUT_FILENO, "handled\n", 8); });
  hipGraph_t graph = new_graph();
  add_tagged(graph, nullptr, 1);
  hipStream_t stream = new_stream();
  CHECK(hipGraphLaunch(instantiate(graph), stream));
  CHECK(hipStreamSynchronize(stream));
  (void)!write(ready, "!", 1);
  while (true) pause();
}

int main(int count, char **argv) {
  if (count > 1) work(std::stoi(argv[1]));
  int ready[2];
  pid_t workers[8];
  if (pipe(ready) != 0) return 1;
  for (int index = 0; index < 8; index++) {
    workers[index] = fork();
    // kill(-1) would signal every process.
    if (workers[index] < 0) return 1;
    if (workers[index] != 0) continue;
    if (index % 2) execl(argv[0], argv[0], std::to_string(ready[1]).c_str(), nullptr);
    work(ready[1]);
  }
  char mark;
  for (int index = 0; index < 8; index++) (void)!read(ready[0], &mark, 1);
  for (const pid_t worker : workers) kill(worker, SIGTERM);
  sleep(1);
  for (const pid_t worker : workers) kill(worker, SIGKILL);
  for (const pid_t worker : workers) waitpid(worker, nullptr, 0);
}
