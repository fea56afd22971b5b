// OpenMP programs of many kinds. The first argument picks one.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <sim_gpu.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static int a, b, c;

static void host() {
#pragma omp parallel num_threads(2)
  {
#pragma omp for reduction(+ : a) schedule(dynamic)
    for (int i = 0; i < 8; i++) a += i;
#pragma omp critical
    b++;
#pragma omp single
    {
#pragma omp task depend(out : c)
      c++;
#pragma omp task depend(inout : c)
      c++;
    }
  }
}

// Each task's comment gives its id, and those that it follows.
static void waits() {
#pragma omp parallel
  {
#pragma omp single
    {
#pragma omp task depend(out : a) // 0
      a++;
#pragma omp task depend(in : a) // 1: 0
      usleep(1);
#pragma omp task depend(in : a) depend(out : b) // 2: 0
      b++;
#pragma omp task depend(inout : a) if (false) // 3: 1 2
      a++;
#pragma omp task // 4
      c++;
#pragma omp taskwait             // 5: 3 4
#pragma omp task depend(out : b) // 6: 5
      {
#pragma omp task // 7: 6
        usleep(30'000);
#pragma omp taskwait
      }
#pragma omp task depend(in : b) // 8: 7
      b++;
    }
#pragma omp single
    {
#pragma omp taskgroup
#pragma omp task // 9: 8
      a++;
#pragma omp task // 10: 9
      a++;
    }
  }
}

static void target() {
  host();
  for (int round = 0; round < 3; round++) {
#pragma omp target map(tofrom : a) // blocking
    a++;
#pragma omp target map(tofrom : b) nowait depend(out : b)
    b++;
#pragma omp task depend(in : b)
    c++;
#pragma omp taskwait
  }
}

static void forks() {
  host();
  const pid_t child = fork();
  host();
  if (child == 0) exit(0);
  waitpid(child, nullptr, 0);
}

extern "C" void twin_of_any_other(const void *, SimDispatch *dispatch) {
  dispatch->duration_ns = 70'000;
}

int main(int, char **argv) {
  const std::map<std::string, void (*)()> cases{
      {"host", host}, {"waits", waits}, {"target", target}, {"forks", forks}};
  cases.at(argv[1])();
  printf("c is %d\n", c);
}
