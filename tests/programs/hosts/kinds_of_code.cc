// Runs steps whose loops are of known kinds, one of them in generated code. Beside them a thread
// waits in epoll_wait, and the program prints how often that was interrupted.
#include <immintrin.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <opline/opline.hpp>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace kernels {

alignas(64) std::array<float, 4096> g_values, g_copy;
constexpr int kRepeats = 1000;

[[gnu::noinline]] void Scalar() {
  for (int i = 0; i < kRepeats / 4; ++i) {
    for (volatile float& value : g_values) value = value * 0.5F + 1;
  }
}

[[gnu::noinline]] void Narrow() {
  for (int i = 0; i < kRepeats; ++i) {
    for (std::size_t at = 0; at < g_values.size(); at += 4)
      _mm_store_ps(&g_values[at], _mm_sqrt_ps(_mm_load_ps(&g_values[at])));
  }
}

[[gnu::noinline, gnu::target("avx2")]] void Wide() {
  for (int i = 0; i < kRepeats; ++i) {
    for (std::size_t at = 0; at < g_values.size(); at += 8)
      _mm256_store_ps(&g_values[at], _mm256_sqrt_ps(_mm256_load_ps(&g_values[at])));
  }
}

[[gnu::noinline, gnu::target("avx2")]] void Int8() {
  for (int i = 0; i < 4 * kRepeats; ++i) {
    for (std::size_t at = 0; at < g_copy.size(); at += 8) {
      auto* place = reinterpret_cast<__m256i*>(&g_copy[at]);
      *place = _mm256_maddubs_epi16(*place, *place);
    }
  }
}

[[gnu::noinline]] void Copy() {
  const volatile std::size_t bytes = sizeof(g_values);
  for (int i = 0; i < 10 * kRepeats; ++i) std::memcpy(g_copy.data(), g_values.data(), bytes);
}

[[gnu::noinline]] void Spin() {
  for (int i = 0; i < 100 * kRepeats; ++i) _mm_pause();
}

}  // namespace kernels

int main() {
  // mov ecx, 1000000; again: mulps xmm0, xmm1; dec ecx; jnz again; ret
  constexpr std::array<unsigned char, 13> kCode = {0xB9, 0x40, 0x42, 0x0F, 0x00, 0x0F, 0x59,
                                                   0xC1, 0xFF, 0xC9, 0x75, 0xF9, 0xC3};
  void* generated = mmap(nullptr, kCode.size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(generated, kCode.data(), kCode.size());
  const std::string map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::ofstream(map) << std::hex << reinterpret_cast<std::uintptr_t>(generated)
                     << " d made_up_kernel\n";

  const opline_id model = opline_add_model("kinds", "test", "");
  std::vector<std::pair<opline_id, void (*)()>> steps;
  for (const auto& [name, work] : {std::pair{"scalar", &kernels::Scalar},
                                   {"narrow", kernels::Narrow},
                                   {"wide", kernels::Wide},
                                   {"int8", kernels::Int8},
                                   {"copy", kernels::Copy},
                                   {"spin", kernels::Spin},
                                   {"generated", reinterpret_cast<void (*)()>(generated)}}) {
    const opline_step_info step{.size = sizeof(step), .name = name};
    steps.emplace_back(opline_add_step(model, &step), work);
  }
  std::atomic<bool> is_done = false;
  int interruptions = 0;
  std::thread waiter([&, waiting = epoll_create1(0)] {
    for (epoll_event event{}; !is_done;)
      interruptions += epoll_wait(waiting, &event, 1, 1) < 0 ? 1 : 0;
  });
  for (int run = 0; run < 40; ++run) {
    opline_run_begin(model, 0, 0);
    for (const auto& [step, work] : steps) {
      opline_step_begin(step);
      work();
      opline_step_end(step);
    }
    opline_run_end(model);
  }
  is_done = true;
  waiter.join();
  std::printf("%d %s\n", interruptions, map.c_str());
}
