#pragma once

#include <functional>
#include <memory>
#include <random>

#include "app/load.h"
#include "synthetic_recording.h"

namespace opline {

// Records one thread that shares its processor: it runs for a slice, and then waits.
class BusyMachine {
 public:
  // What the recording holds of that.
  enum class Knows { kEachStall, kRunTotals, kNothing };
  // A step's own time in a run, in milliseconds. With 0 it is not executed.
  using Work = std::function<double(int run, std::uint32_t step)>;

  Knows knows = Knows::kEachStall;
  double stall_ms = 9;  // On average, after each slice of about 3 ms.
  int runs = 60;
  std::vector<format::Property> properties = {};
  unsigned seed = 1;
  // It gives up its slice in every other run, as a system call may make it. That wait is short.
  std::optional<std::uint32_t> yielding_step = {};

  static constexpr std::uint32_t kModel = 100;

  std::shared_ptr<Profile> Record(std::uint32_t steps, const Work& work) const {
    format::Descriptions all{.models = {{kModel, "made up"}}, .properties = properties};
    for (std::uint32_t step = 0; step < steps; ++step) {
      const std::string name = "block/layer" + std::to_string(step);
      all.layers.push_back({.id = 200 + step, .model = kModel, .index = step, .name = name});
      all.steps.push_back({.id = 1 + step, .model = kModel, .name = name, .layers = {200 + step}});
    }
    ByteStream recording = ByteStream::FromBytes(BytesOf([&](int fd) {
      format::Writer writer(fd);
      writer.Write(format::ChunkKind::kDescriptions, 1, proto::Encode(all));
      writer.Write(format::ChunkKind::kEvents, 1,
                   format::EncodeEvents({.stream = 1, .thread = 1, .events = Play(steps, work)}));
      writer.Finish();
    }));
    return std::make_shared<Profile>(std::move(*LoadProfile(recording, "made up")));
  }

 private:
  std::vector<format::Event> Play(std::uint32_t steps, const Work& work) const {
    using enum format::EventKind;
    std::mt19937 random(seed);
    const auto around = [&](double ms) {
      return static_cast<std::int64_t>(1e6 * ms * std::uniform_real_distribution(0.7, 1.3)(random));
    };
    std::vector<format::Event> events;
    std::int64_t now = 1, slice = around(3);
    for (int run = 0; run < runs; ++run) {
      const std::uint32_t flags = knows == Knows::kNothing ? 0 : format::kRunMetered;
      events.push_back({now, kModel, Tag(kRunBegin, flags)});
      std::int64_t lost = 0;
      std::uint32_t stalls = 0;
      for (std::uint32_t step = 0; step < steps; ++step) {
        auto left = static_cast<std::int64_t>(1e6 * work(run, step));
        if (left == 0) continue;
        events.push_back({now, 1 + step, Tag(kStepBegin)});
        for (; stall_ms > 0 && left > slice; slice = around(3), ++stalls) {
          const std::int64_t stall = around(stall_ms);
          if (knows == Knows::kEachStall)
            events.push_back(
                {now + slice + stall / 2, static_cast<std::uint32_t>(stall), Tag(kStall)});
          now += slice + stall, left -= slice, lost += stall;
        }
        if (step == yielding_step && run % 2 == 0) {
          const std::int64_t stall = around(stall_ms / 4);
          now += stall, lost += stall;
        }
        now += left, slice -= left;
        events.push_back({now, 1 + step, Tag(kStepEnd)});
      }
      if (flags != 0 && lost > 0) {
        events.insert(events.end(), {{lost, stalls, Tag(kArgument)},
                                     {0, stalls, Tag(kArgument)},
                                     {now, stalls, Tag(kOffProcessor)}});
      }
      events.push_back({now++, kModel, Tag(kRunEnd)});
    }
    return events;
  }
};

}  // namespace opline
