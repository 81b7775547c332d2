#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/proto.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/writer.h"

namespace opline {

// What `write` puts into a file.
inline std::string BytesOf(const auto& write) {
  UniqueFd fd(memfd_create("bytes", 0));
  write(fd.get());
  lseek(fd.get(), 0, SEEK_SET);
  return std::string(ByteStream::FromFd(std::move(fd)).Peek(1 << 30));
}

// Three threads of one process. They mostly nest runs and steps well, with any other event between.
class SyntheticRecording {
 public:
  explicit SyntheticRecording(unsigned seed) : random_(seed) {
    for (std::uint32_t sequence = 0; sequence < 2; ++sequence) {
      for (std::uint32_t stream = 1; stream <= 1 + seed % 3; ++stream) {
        blocks.push_back({.stream = stream, .sequence = sequence, .thread = stream});
        while (blocks.back().events.size() < 60) AddEvent(threads_[stream - 1]);
      }
    }
    bytes = BytesOf([&](int fd) {
      format::Writer writer(fd);
      writer.Write(format::ChunkKind::kDescriptions, 1, proto::Encode(Describe()));
      for (const format::EventBlock& block : blocks)
        writer.Write(format::ChunkKind::kEvents, 1, EncodeEvents(block));
      writer.Finish();
    });
  }

  std::vector<format::EventBlock> blocks;
  std::string bytes;

 private:
  using Kind = format::EventKind;
  static constexpr std::uint32_t kModel = 100, kSteps = 6;

  struct Thread {
    std::int64_t now = 0;
    std::vector<std::uint32_t> open;  // Steps, or the model for a run.
  };

  static format::Descriptions Describe() {
    format::Descriptions all{.models = {{kModel, "made up"}}};
    for (std::uint32_t id = 1; id <= kSteps; ++id) {
      const std::string name = "block" + std::to_string(id / 2) + "/op" + std::to_string(id);
      all.layers.push_back({.id = 50 + id, .model = kModel, .index = id, .name = name});
      all.steps.push_back({.id = id, .model = kModel, .name = name, .layers = {50 + id}});
    }
    all.steps[0].flags = format::kStepInserted;
    all.steps[1].flags = format::kStepWaits;
    all.steps[2].layers.clear();
    return all;
  }

  std::uint32_t Below(std::uint32_t limit) { return random_() % limit; }

  void AddEvent(Thread& thread) {
    std::vector<format::Event>& events = blocks.back().events;
    // Now and then, more than 32 bits hold.
    thread.now += Below(50) == 0 ? 5'000'000'000 : Below(1000);
    const auto add = [&](Kind kind, std::uint32_t id) {
      events.push_back({thread.now, id, format::Tag(kind)});
    };
    const std::uint32_t choice = Below(100);
    if (choice < 10) {
      const std::uint32_t id = Below(kSteps + 2);
      for (std::uint32_t count = Below(5); count > 0; --count)
        events.push_back({Below(8), id, format::Tag(Kind::kArgument)});
      const auto kind = static_cast<Kind>(1 + Below(36));
      if (kind != Kind::kArgument) add(kind, id);
    } else if (choice < 60 && !thread.open.empty()) {
      add(thread.open.back() == kModel ? Kind::kRunEnd : Kind::kStepEnd, thread.open.back());
      thread.open.pop_back();
    } else if (thread.open.empty() && choice < 95) {
      add(Kind::kRunBegin, thread.open.emplace_back(kModel));
    } else {
      add(Kind::kStepBegin, thread.open.emplace_back(1 + Below(kSteps)));
    }
  }

  std::mt19937 random_;
  std::array<Thread, 3> threads_;
};

}  // namespace opline
