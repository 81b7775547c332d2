// Writes a recording of any length, with the events and the blocks that a program would leave, but
// without taking the program's time.
//
//   long_recording FILE KIND STEPS STEPS_IN_A_RUN
//
// KIND says what goes with each step: steps (nothing), kernels, jobs (of 8 workers), scopes or
// allocations. With `overlapping`, two workers serve two runs at once. With `loop`, one step of
// a recording without runs encloses all the others. With `models`, each model runs three times.
#include <fcntl.h>

#include <array>
#include <cstdio>
#include <random>
#include <string>

#include "base/files.h"
#include "base/proto.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/writer.h"

namespace opline::format {
namespace {

constexpr std::uint32_t kName = 2, kDeviceName = 3, kLoop = 9;
constexpr std::uint32_t kWorkers = 8, kFirstThread = 100;

class Ring {
 public:
  Ring(Writer& writer, std::uint32_t stream)
      : writer_(writer), block_{.stream = stream, .thread = kFirstThread + stream - 1} {}

  void Add(std::int64_t time, EventKind kind, std::uint32_t id,
           std::initializer_list<std::int64_t> arguments = {}, std::uint32_t detail = 0) {
    for (const std::int64_t value : arguments)
      block_.events.push_back({value, id, Tag(EventKind::kArgument)});
    block_.events.push_back({time, id, Tag(kind, detail)});
    if (block_.events.size() >= 1 << 16) Flush();
  }
  void Flush() {
    if (block_.events.empty()) return;
    writer_.Write(ChunkKind::kEvents, 1, EncodeEvents(block_));
    block_.events.clear();
    ++block_.sequence;
  }

 private:
  Writer& writer_;
  EventBlock block_;
};

class Program {
 public:
  Program(int fd, std::string kind, std::uint32_t steps_in_run)
      : writer_(fd), kind_(std::move(kind)), steps_in_run_(steps_in_run) {}

  Status Record(std::int64_t steps) {
    Describe();
    if (kind_ == "loop") main_.Add(now_, EventKind::kStepBegin, kLoop);
    const std::int64_t at_once = kind_ == "overlapping" ? 2 : 1;
    for (std::int64_t run = 0; run * steps_in_run_ < steps; run += at_once) {
      if (kind_ == "models" && run > 0 && run % 3 == 0) {
        model_ = first_step_ + 2 * steps_in_run_;
        first_step_ = model_ + 1;
        Describe();
      }
      at_once == 2 ? TwoRuns() : Run();
    }
    if (kind_ == "loop") main_.Add(Later(), EventKind::kStepEnd, kLoop);
    for (Ring* ring : {&main_, &workers_[0], &workers_[1]}) ring->Flush();
    writer_.Finish();
    return writer_.status();
  }

 private:
  void Describe() {
    Descriptions all{.models = {{model_, "long"}},
                     .names = {{kName, "work"}, {kDeviceName, "npu"}}};
    if (kind_ == "loop") all.steps.push_back({.id = kLoop, .model = model_, .name = "loop"});
    for (std::uint32_t i = 0; i < steps_in_run_; ++i) {
      const std::string name = "block" + std::to_string(i / 10) + "/op" + std::to_string(i);
      const std::uint32_t layer = first_step_ + steps_in_run_ + i;
      all.layers.push_back({.id = layer, .model = model_, .index = i, .name = name, .type = "Op"});
      all.steps.push_back(
          {.id = first_step_ + i, .model = model_, .name = name, .layers = {layer}});
    }
    writer_.Write(ChunkKind::kDescriptions, 1, proto::Encode(all));
  }

  std::int64_t Later(std::int64_t about = 50) {
    return now_ += about + static_cast<std::int64_t>(random_() % about);
  }

  void Run() {
    if (kind_ != "loop") main_.Add(Later(), EventKind::kRunBegin, model_, {0});
    for (std::uint32_t step = first_step_; step < first_step_ + steps_in_run_; ++step) {
      main_.Add(Later(), EventKind::kStepBegin, step);
      if (kind_ == "kernels") Kernel();
      if (kind_ == "jobs") Job();
      if (kind_ == "scopes") {
        main_.Add(Later(), EventKind::kScopeBegin, kName);
        main_.Add(Later(), EventKind::kScopeEnd, kName);
      }
      if (kind_ == "allocations") {
        main_.Add(Later(), EventKind::kAllocation, kName, {step, step});
        main_.Add(Later(), EventKind::kRelease, 0, {step});
      }
      main_.Add(Later(1000), EventKind::kStepEnd, step);
    }
    if (kind_ != "loop") main_.Add(Later(), EventKind::kRunEnd, model_);
  }

  // The device reports each one on a thread of its own, a little later.
  void Kernel() {
    main_.Add(Later(), EventKind::kToken, ++tokens_, {}, 1);
    workers_[0].Add(now_ + 100'000, EventKind::kDeviceKernel, kName,
                    {tokens_, kDeviceName, now_ + 5000, 700, 0, 4991, 0, 0, 1024, 64});
  }

  void Job() {
    const std::int64_t begin = Later();
    main_.Add(Later(2000), EventKind::kJob, kName, {kDeviceName, begin, kWorkers});
    for (std::uint32_t i = 0; i < kWorkers; ++i) {
      const auto busy = static_cast<std::int64_t>(1500 + random_() % 300);
      main_.Add(++now_, EventKind::kWorker, kFirstThread + i, {std::int64_t{10} * i, 1900, busy});
    }
  }

  void TwoRuns() {
    const std::array tokens = {++tokens_, ++tokens_};
    for (const int i : {0, 1}) {
      main_.Add(Later(), EventKind::kRunOpen, tokens[i], {0, model_});
      workers_[i].Add(Later(), EventKind::kRunEnter, tokens[i]);
    }
    for (std::uint32_t step = first_step_; step < first_step_ + steps_in_run_; ++step) {
      for (Ring& worker : workers_) worker.Add(Later(), EventKind::kStepBegin, step);
      for (Ring& worker : workers_) worker.Add(Later(500), EventKind::kStepEnd, step);
    }
    for (const int i : {0, 1}) {
      workers_[i].Add(Later(), EventKind::kRunLeave, 0);
      workers_[i].Add(Later(), EventKind::kRunClose, tokens[i]);
    }
  }

  Writer writer_;
  std::string kind_;
  std::uint32_t steps_in_run_;
  std::uint32_t model_ = 1;
  std::uint32_t first_step_ = 10;
  Ring main_{writer_, 1};
  std::array<Ring, 2> workers_{Ring(writer_, 2), Ring(writer_, 3)};
  std::minstd_rand random_{steps_in_run_};
  std::int64_t now_ = 1'000'000'000;
  std::uint32_t tokens_ = 0;
};

}  // namespace
}  // namespace opline::format

int main(int argc, char** argv) {
  using namespace opline;
  Status status = Error{"usage: long_recording FILE KIND STEPS STEPS_IN_A_RUN"};
  if (argc == 5) {
    const UniqueFd file(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    status = format::Program(file.get(), argv[2], std::stoul(argv[4])).Record(std::stol(argv[3]));
  }
  if (!status) std::fprintf(stderr, "%s\n", status.error().what.c_str());
  return status ? 0 : 1;
}
