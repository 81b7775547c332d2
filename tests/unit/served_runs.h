#pragma once

#include <algorithm>
#include <vector>

#include "synthetic_recording.h"

namespace opline {

// Writes the events of a model, on threads of one process. Times are microseconds.
class ServedRuns {
 public:
  static constexpr std::uint32_t kModel = 100, kInputs = 200;

  struct Request {
    std::int64_t begin;
    std::vector<std::int64_t> steps = {100, 200, 300, 400};
    std::int64_t length = 8;
    std::uint32_t thread = 1;
    std::int64_t preempted = 0;
    std::int64_t asleep = 0;
    std::int64_t before_steps = 0;
  };

  format::Descriptions Describe() const {
    format::Descriptions all{.models = {{kModel, "served"}},
                             .inputs = {{kInputs, {{"x", {"float32", Shape{1, -2}}}}}}};
    for (std::uint32_t id = 1; id <= steps; ++id) {
      const std::string name = (id > 4 ? "loop/op" : "op") + std::to_string(id);
      all.layers.push_back({.id = 50 + id, .model = kModel, .index = id, .name = name});
      all.steps.push_back({.id = id, .model = kModel, .name = name, .layers = {50 + id}});
    }
    return all;
  }

  // A thread's requests come in order. Returns its end.
  std::int64_t Add(const Request& request) {
    using enum format::EventKind;
    std::int64_t now = request.begin;
    const auto add = [&](format::EventKind kind, std::uint32_t id, std::uint32_t detail = 0,
                         const std::vector<std::int64_t>& arguments = {}) {
      std::vector<format::Event>& events = streams[request.thread];
      for (const std::int64_t value : arguments) events.push_back({value, id, Tag(kArgument)});
      events.push_back({1000 * now, id, Tag(kind, detail)});
    };
    add(kRunBegin, kModel, format::kRunMetered);
    add(kRunInputs, kInputs, 1, {request.length});
    now += request.before_steps;
    for (std::uint32_t step = 1; step <= request.steps.size(); ++step) {
      add(kStepBegin, step);
      now += request.steps[step - 1];
      add(kStepEnd, step);
    }
    add(kOffProcessor, 1, 0, {1000 * request.preempted, 1000 * request.asleep});
    add(kRunEnd, kModel);
    return now;
  }

  std::string Bytes() const {
    return BytesOf([&](int fd) {
      format::Writer writer(fd);
      writer.Write(format::ChunkKind::kDescriptions, 1, proto::Encode(Describe()));
      for (const auto& [stream, events] : streams)
        writer.Write(format::ChunkKind::kEvents, 1,
                     format::EncodeEvents({stream, 0, stream, 0, events}));
      writer.Finish();
    });
  }

  std::uint32_t steps = 4;
  std::map<std::uint32_t, std::vector<format::Event>> streams;
};

}  // namespace opline
