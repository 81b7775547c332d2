#include <pthreadpool.h>

#include <atomic>
#include <cstdio>

#include "work.h"

void Even(void* /*context*/, size_t item) {
  AwaitOtherItem();
  DoItem(static_cast<int>(item), true);
}
void Uneven(void* /*context*/, size_t item) { DoItem(static_cast<int>(item), false); }

// The variant with the most arguments.
void Tiled(void* sum, size_t i, size_t j, size_t k, size_t l, size_t m, size_t n, size_t tile_m,
           size_t tile_n) {
  *static_cast<std::atomic<size_t>*>(sum) +=
      i + 2 * j + 3 * k + 5 * l + 7 * m + 11 * n + 13 * tile_m + 17 * tile_n;
}

int main() {
  pthreadpool_t pool = pthreadpool_create(2);
  std::atomic<size_t> sum = 0;
  for (int round = 0; round < 5; ++round) {
    pthreadpool_parallelize_1d(pool, Even, nullptr, 2, 0);
    pthreadpool_parallelize_1d(pool, Uneven, nullptr, 2, 0);
    pthreadpool_parallelize_6d_tile_2d(round == 0 ? nullptr : pool, Tiled, &sum, 2, 3, 4, 5, 7, 9,
                                       2, 4, 0);
  }
  std::printf("%zu\n", sum.load());
  pthreadpool_destroy(pool);
}
