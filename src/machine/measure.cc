#include "machine/measure.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/strings.h"
#include "base/thread_meter.h"
#include "machine/kernels.h"

namespace opline {
namespace {

using namespace std::chrono_literals;

// A neighbour can only slow a slice down, so the best of many is the peak. The tests take turns, so
// that each has slices from all of the time.
constexpr Nanos kSlice = 3ms;
constexpr Nanos kTotalTime = 850ms;
constexpr std::size_t kLeastMemoryBytes = 64 << 20;
constexpr std::size_t kMostMemoryBytes = 1 << 30;

std::string AboutProcessor(int processor, const std::string& file) {
  std::string word;
  std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/{}", processor, file)) >> word;
  return word;
}

// Whole cores first, as two threads of one core share its units.
std::vector<int> ChooseProcessors(int threads) {
  std::vector<int> processors = AllowedProcessors();
  std::set<std::string> cores;
  std::vector<int> chosen, siblings;
  for (const int processor : processors) {
    const std::string core = AboutProcessor(processor, "topology/thread_siblings_list");
    (core.empty() || cores.insert(core).second ? chosen : siblings).push_back(processor);
  }
  chosen.insert(chosen.end(), siblings.begin(), siblings.end());
  chosen.resize(std::min<std::size_t>(chosen.size(), threads));
  return chosen;
}

std::vector<Roof::Level> FindCaches(const std::vector<int>& processors) {
  std::map<std::string, std::uint64_t> capacities;
  std::set<std::pair<std::string, std::string>> seen;
  for (const int processor : processors) {
    for (int index = 0; index < 8; ++index) {
      const auto about = [&](const char* file) {
        return AboutProcessor(processor, fmt::format("cache/index{}/{}", index, file));
      };
      const std::string size = about("size"), level = "L" + about("level");
      const auto kilobytes = ParseNumber<std::uint64_t>(size.substr(0, size.find('K')));
      if (kilobytes > 0U && about("type") != "Instruction" &&
          seen.emplace(level, about("shared_cpu_list")).second)
        capacities[level] += *kilobytes << 10;
    }
  }
  std::vector<Roof::Level> levels;
  levels.reserve(capacities.size() + 1);
  for (const auto& [name, capacity] : capacities) levels.push_back({name, capacity, 0});
  return levels;
}

// Well inside the level, and well beyond the one before.
std::size_t BytesToTest(const std::vector<Roof::Level>& levels, std::size_t i) {
  const std::uint64_t before = i > 0 ? levels[i - 1].capacity : 0;
  if (levels[i].capacity == 0)
    return std::clamp<std::size_t>(4 * before, kLeastMemoryBytes, kMostMemoryBytes);
  return i == 0 ? levels[i].capacity / 2
                : std::min(std::max(levels[i].capacity / 2, 3 * before / 2), 4 * before);
}

struct Test {
  // Does a little with a thread's own memory. The number counts the calls for the same figure.
  std::function<double(char* memory, std::size_t call)> work;
  double* best;
};

// What one thread did in a slice.
struct Slice {
  double amount = 0;
  Nanos begin{}, end{};
  Nanos preempted{};
};

double Seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

// Empty unless all the threads ran side by side for all of the slice.
std::optional<double> RateTogether(const std::vector<Slice>& slices) {
  Slice all{0, Nanos::max(), Nanos::min()};
  for (const Slice& one : slices)
    all = {all.amount + one.amount, std::min(all.begin, one.begin), std::max(all.end, one.end)};
  const auto had_its_core = [&](const Slice& one) {
    return one.end - one.begin - one.preempted > (all.end - all.begin) * 7 / 10;
  };
  if (!std::ranges::all_of(slices, had_its_core)) return std::nullopt;
  return all.amount / Seconds(all.end - all.begin);
}

// As if they had. It is too high for what they share, such as memory.
double RateApart(const std::vector<Slice>& slices) {
  double rate = 0;
  for (const Slice& one : slices)
    rate += one.amount / Seconds(std::max(one.end - one.begin - one.preempted, kSlice / 2));
  return rate;
}

// Returns whether the machine was left alone meanwhile.
bool RunTests(const std::vector<Test>& tests, const std::vector<int>& processors, char* memory,
              std::size_t bytes_each) {
  std::vector<Slice> slices(processors.size());
  std::optional<Nanos> deadline;
  std::map<double*, double> best_apart;
  std::size_t turn = 0, disturbed = 0;
  bool is_over = false;
  std::barrier all_done(std::ssize(processors), [&]() noexcept {
    if (!deadline) {
      deadline = MonotonicNow() + kTotalTime;
      return;
    }
    double* best = tests[turn++ % tests.size()].best;
    const std::optional<double> rate = RateTogether(slices);
    if (!rate) ++disturbed;
    *best = std::max(*best, rate.value_or(0));
    best_apart[best] = std::max(best_apart[best], RateApart(slices));
    is_over = turn >= tests.size() && MonotonicNow() > *deadline;
  });
  const auto work = [&](std::size_t thread) {
    cpu_set_t one{};
    CPU_SET(processors[thread], &one);
    sched_setaffinity(0, sizeof(one), &one);
    char* own = memory + thread * bytes_each;
    std::memset(own, 1, bytes_each);
    all_done.arrive_and_wait();
    std::map<double*, std::size_t> calls;
    ThreadMeter meter;
    while (!is_over) {
      const Test& test = tests[turn % tests.size()];
      std::size_t& call = calls[test.best];
      meter.Read(false);
      Slice slice{.begin = MonotonicNow()};
      do slice.amount += test.work(own, call++);
      while (MonotonicNow() < slice.begin + kSlice);
      slice.preempted = meter.Read(true).preempted;
      slice.end = MonotonicNow();
      slices[thread] = slice;
      all_done.arrive_and_wait();
    }
  };
  std::vector<std::jthread> threads;
  for (std::size_t thread = 0; thread < processors.size(); ++thread)
    threads.emplace_back(work, thread);
  threads.clear();
  bool is_sound = disturbed <= turn / 4;
  for (const auto& [best, apart] : best_apart) {
    if (*best > 0) continue;
    *best = apart;
    is_sound = false;
  }
  return is_sound;
}

// A megabyte a call: many passes over a small range, or the next part of a large one.
Test BandwidthTest(double (*kernel)(char*, std::size_t), std::size_t size, double& best) {
  constexpr std::size_t kCallBytes = 1 << 20;
  const auto work = [=](char* memory, std::size_t call) {
    if (size >= 4 * kCallBytes)
      return kernel(memory + call % (size / kCallBytes) * kCallBytes, kCallBytes);
    double bytes = 0;
    while (bytes < kCallBytes) bytes += kernel(memory, size);
    return bytes;
  };
  return {work, &best};
}

}  // namespace

std::vector<int> AllowedProcessors() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> processors;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &allowed)) processors.push_back(processor);
  }
  return processors.empty() ? std::vector{0} : processors;
}

Result<Roof> MeasureRoof(int threads) {
  constexpr std::uint64_t kRounds = 10'000;
  const roof::Kernels kernels = roof::ChooseKernels();
  const std::vector<int> processors = ChooseProcessors(threads);
  Roof roof{
      .threads = threads, .instructions = kernels.instructions, .levels = FindCaches(processors)};
  roof.levels.push_back({"memory", 0, 0});

  const Test floats{[&](char*, std::size_t) { return kernels.float32(kRounds); },
                    &roof.float32_flops};
  std::vector<Test> tests = {floats};
  if (kernels.int8 != nullptr)
    tests.push_back(
        {[&](char*, std::size_t) { return kernels.int8(kRounds); }, &roof.int8_ops.emplace()});
  std::size_t largest = 0;
  for (std::size_t i = 0; i < roof.levels.size(); ++i) {
    const std::size_t blocks = BytesToTest(roof.levels, i) / processors.size() / roof::kBlockBytes;
    const std::size_t size = std::max<std::size_t>(blocks, 1) * roof::kBlockBytes;
    largest = std::max(largest, size);
    for (const auto kernel : {kernels.read, kernels.copy})
      tests.push_back(BandwidthTest(kernel, size, roof.levels[i].bytes_per_second));
    tests.push_back(floats);
  }
  const std::size_t bytes = largest * processors.size();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return Error{"cannot measure the memory's speed: " + ErrnoText(errno), "free some memory"};
  const Mapping mapping(memory, bytes);
  roof.is_disturbed = !RunTests(tests, processors, static_cast<char*>(memory), largest);
  return roof;
}

}  // namespace opline
