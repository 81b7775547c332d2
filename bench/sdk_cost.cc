// What a scope costs the thread that records it, beside two bare readings of the CPU's counter.
//
//   sdk_cost RECORDING [libpeer_shared.so [PEER_PLUGIN...]]
//
// Every variant is timed in every round, on all threads at once. The rings are emptied between
// bursts, so that nothing is dropped: a dropped event would be cheaper.
#include <opline/opline.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <barrier>
#include <numeric>
#include <random>
#include <thread>

#include "analysis/statistics.h"
#include "base/units.h"
#include "peers/peer.h"

namespace opline {
namespace {

constexpr int kRounds = 200;
constexpr int kBurst = 5000;

opline_id g_step = 0;
volatile std::uint32_t g_never = 0;

void Keep(std::uint64_t value) { asm volatile("" : : "r"(value) : "memory"); }

void TwoReadings(int count) {
  for (int i = 0; i < count; ++i) {
    Keep(opline_internal_ticks());
    Keep(opline_internal_ticks());
  }
}

void OneBranch(int count) {
  for (int i = 0; i < count; ++i) {
    if (g_never != 0) TwoReadings(1);
    Keep(0);
  }
}

void Scopes(int count) {
  for (int i = 0; i < count; ++i) {
    OPLINE_SCOPE("scope");
    Keep(0);
  }
}

void Steps(int count) {
  for (int i = 0; i < count; ++i) {
    OPLINE_STEP(g_step);
    Keep(0);
  }
}

void ChainedSteps(int count) {
  StepScope step;
  for (int i = 0; i < count; ++i) {
    step.Next(g_step);
    Keep(0);
  }
}

struct Variant {
  std::string name;
  void (*run)(int count);
  bool enabled = true;
  std::vector<double> ns{};  // For each round, the mean over the threads.
};

void Measure(std::vector<Variant>& variants, int threads) {
  std::vector<std::size_t> order(kRounds * variants.size());
  std::mt19937 random;
  for (auto round = order.begin(); round != order.end(); round += std::ssize(variants)) {
    std::iota(round, round + std::ssize(variants), 0);
    std::shuffle(round, round + std::ssize(variants), random);
  }
  std::vector<std::vector<double>> times(threads);
  std::barrier turn(threads);
  std::atomic<std::size_t> arrived = 0;
  const auto work = [&](int thread) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Variant& variant = variants[order[i]];
      turn.arrive_and_wait();
      if (thread == 0) {
        opline_flush();
        opline_set_enabled(variant.enabled ? 1 : 0);
      }
      turn.arrive_and_wait();
      // Waking takes longer than a burst, so the threads meet again without sleeping.
      for (++arrived; arrived < (i + 1) * threads;) {
      }
      variant.run(kBurst / 10);
      const Nanos begin = MonotonicNow();
      variant.run(kBurst);
      times[thread].push_back(static_cast<double>((MonotonicNow() - begin).count()) / kBurst);
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
  others.clear();
  for (std::size_t i = 0; i < order.size(); ++i) {
    double& mean = variants[order[i]].ns.emplace_back(0);
    for (const std::vector<double>& own : times) mean += own[i] / threads;
  }
}

double Median(const std::vector<double>& values) {
  return Summarize(values).value_or(Stats()).median;
}

void Compare(const Variant& variant, const Variant& base, std::optional<double> target) {
  std::vector<double> ratios(kRounds);
  std::transform(variant.ns.begin(), variant.ns.end(), base.ns.begin(), ratios.begin(),
                 std::divides());
  fmt::print("  {:<14} {:6.1f} ns  {:.3f} of {} ({:.1f} ns)", variant.name, Median(variant.ns),
             Median(ratios), base.name, Median(base.ns));
  if (target)
    fmt::print("  target {:.2f}: {}", *target, Median(ratios) <= *target ? "met" : "MISSED");
  fmt::print("\n");
}

void Report(std::vector<Variant> variants, int threads) {
  Measure(variants, threads);
  enum { kReadings, kBranch, kScope, kStep, kChained, kDisabled, kShared, kFirstPeer };
  fmt::print("{} at once\n", threads == 1 ? "one thread" : "two threads");
  Compare(variants[kScope], variants[kReadings], 1.15);
  if (variants.size() > kShared) Compare(variants[kShared], variants[kReadings], 1.15);
  Compare(variants[kStep], variants[kReadings], 1.15);
  Compare(variants[kChained], variants[kReadings], 0.65);
  Compare(variants[kDisabled], variants[kBranch], std::nullopt);
  for (std::size_t i = kFirstPeer; i < variants.size(); ++i) {
    Compare(variants[kScope], variants[i],
            variants[i].name == "Tracy" ? std::optional(0.5) : std::nullopt);
  }
}

}  // namespace
}  // namespace opline

int main(int argc, char** argv) {
  using namespace opline;
  std::vector<Variant> variants = {{"two readings", TwoReadings},
                                   {"one branch", OneBranch},
                                   {"scope", Scopes},
                                   {"step", Steps},
                                   {"chained step", ChainedSteps},
                                   {"disabled scope", Scopes, false}};
  for (int i = 2; i < argc; ++i) {
    void* peer = dlopen(argv[i], RTLD_NOW);
    if (peer == nullptr) {
      fmt::print(stderr, "{}\n", dlerror());
      return 1;
    }
    variants.push_back({reinterpret_cast<decltype(&peer_name)>(dlsym(peer, "peer_name"))(),
                        reinterpret_cast<decltype(&peer_scopes)>(dlsym(peer, "peer_scopes"))});
  }
  const opline_options options{.size = sizeof(options), .output = argc > 1 ? argv[1] : ""};
  const char* error = opline_start(&options);
  if (error == nullptr) {
    g_step = AddStep(opline_add_model("bench", "", ""), "step");
    for (const int threads : {1, 2}) Report(variants, threads);
    error = opline_stop();
  }
  if (error != nullptr) fmt::print(stderr, "{}\n", error);
  return error != nullptr ? 1 : 0;
}
