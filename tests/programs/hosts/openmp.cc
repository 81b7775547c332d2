#include <omp.h>

#include <cstdio>
#include <string>

#include "work.h"

[[gnu::noinline]] void Even() {
#pragma omp parallel for num_threads(2) schedule(static, 1)
  for (int item = 0; item < 2; ++item) DoItem(item, true);
}

// The idle thread waits at a barrier inside the region.
[[gnu::noinline]] int Uneven() {
  int sum = 0;
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(static, 1)
    for (int item = 0; item < 2; ++item) DoItem(item, false);
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 100; ++i) sum += i;
  }
  return sum;
}

// More shared variables than fit in registers.
[[gnu::noinline]] int Dynamic(int a) {
  int b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7, sum = 0;
#pragma omp parallel for num_threads(2) schedule(dynamic, 3)
  for (int i = 5; i < 50; i += 2) {
#pragma omp atomic
    sum += i * (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h);
  }
  return sum;
}

[[gnu::noinline]] int Tasks() {
  int done = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int item = 0; item < 4; ++item) {
#pragma omp task
#pragma omp atomic
    done += item;
  }
  return done;
}

[[gnu::noinline]] void Nested(int levels) {
  omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
  DoItem(0, true);
}

// The second item has nothing to do but wait for its turn.
[[gnu::noinline]] void Ordered() {
#pragma omp parallel for ordered num_threads(2) schedule(static, 1)
  for (int item = 0; item < 2; ++item) {
#pragma omp ordered
    for (int i = 0; i < 10; ++i) DoItem(item, false);
  }
}

[[gnu::noinline]] void Conditional(bool is_parallel, int threads) {
#pragma omp parallel num_threads(threads) if (is_parallel)
  DoItem(0, true);
}

int main(int argc, char** argv) {
  if (argc > 1 && argv[1] == std::string("ordered")) return Ordered(), 0;
  if (argc > 1 && argv[1] == std::string("alone")) {
    for (int round = 0; round < 3; ++round) Conditional(argc > 2, argc);
    return Conditional(argc > 1, argc - 1), 0;
  }
  if (argc > 1) return Nested(std::stoi(argv[1])), 0;
  for (int round = 0; round < 5; ++round) {
    Even();
    std::printf("%d %d %d\n", Uneven(), Dynamic(argc), Tasks());
  }
}
