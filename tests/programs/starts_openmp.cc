// A library whose constructor runs tasks on several threads.
#include <cstdio>

__attribute__((constructor)) static void start() {
  int count = 0;
#pragma omp parallel num_threads(4) reduction(+ : count)
  {
#pragma omp taskloop num_tasks(2)
    for (int i = 0; i < 2; i++) fflush(stdout);
#pragma omp task
    fflush(stdout);
    count++;
  }
  printf("%d threads\n", count);
}
