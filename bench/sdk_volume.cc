// Records scopes at a steady 5 million a second in all, and says what that took and lost.
//
//   sdk_volume RECORDING THREADS SCOPES
#include <opline/opline.hpp>

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/units.h"
#include "format/events.h"
#include "format/reader.h"

namespace opline {
namespace {

constexpr Nanos kInterval(200);

void Record(long scopes, int threads) {
  constexpr long kBatch = 100;
  const Nanos start = MonotonicNow();
  for (long done = 0; done < scopes; done += kBatch) {
    // Work stands between scopes. A thread that was held up does not rush to make up for it.
    const Nanos due = std::max(start + done * threads * kInterval,
                               MonotonicNow() + kBatch * threads * kInterval / 2);
    while (MonotonicNow() < due) {
    }
    for (long i = 0; i < kBatch; ++i) {
      OPLINE_SCOPE("scope");
    }
  }
}

Status Benchmark(const char* path, int threads, long scopes) {
  const opline_options options{.size = sizeof(options), .output = path};
  if (const char* error = opline_start(&options)) return Error{error};
  const Nanos start = MonotonicNow();
  {
    std::vector<std::jthread> workers;
    for (int i = 0; i < threads; ++i) workers.emplace_back(Record, scopes / threads, threads);
  }
  const double seconds = std::chrono::duration<double>(MonotonicNow() - start).count();
  if (const char* error = opline_stop()) return Error{error};
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);

  OPLINE_LET(file, ByteStream::Open(path));
  unsigned long dropped = 0;
  long kept = 0;
  OPLINE_TRY(format::ReadChunks(file, [&](const format::Chunk& chunk) {
    if (chunk.kind != format::ChunkKind::kEvents) return;
    const format::EventBlock block = format::DecodeEvents(chunk.payload).value();
    dropped += block.dropped;
    for (const format::Event& event : block.events)
      kept += event.kind() == format::EventKind::kScopeEnd ? 1 : 0;
  }));
  std::printf(
      "  %d thread(s), %ld of %ld scopes kept at %.2f M/s: %lu events dropped, %.1f MB resident at "
      "most\n",
      threads, kept, scopes, static_cast<double>(scopes) / seconds / 1e6, dropped,
      static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  return {};
}

}  // namespace
}  // namespace opline

int main(int argc, char** argv) {
  const opline::Status status =
      argc == 4 ? opline::Benchmark(argv[1], std::stoi(argv[2]), std::stol(argv[3]))
                : opline::Error{"usage: sdk_volume RECORDING THREADS SCOPES"};
  if (!status) std::fprintf(stderr, "%s\n", status.error().what.c_str());
  return status ? 0 : 1;
}
