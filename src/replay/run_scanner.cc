#include "replay/run_scanner.h"

#include <algorithm>
#include <array>

namespace opline::replay {

std::optional<RunScanner::Block> RunScanner::Add(format::SourceId source,
                                                 std::string_view payload) {
  format::EventBlock header;
  std::optional<format::EventDecoder> decoder = format::EventDecoder::Open(payload, header);
  if (!decoder) return std::nullopt;
  Block block{header.stream, 0};
  Stream& stream = streams_[{source, header.stream}];
  if (std::exchange(stream.next_sequence, header.sequence + 1) != header.sequence) Lose(stream);
  dropped_events_ += header.dropped;
  std::array<format::Event, 256> events;
  while (const std::size_t count = decoder->Read(events)) {
    for (const format::Event& event : std::span(events).first(count)) {
      if (stream.arguments.Collect(event)) continue;
      if (block.first_time_ns == 0) block.first_time_ns = event.time_ns;
      if (event.kind() <= format::EventKind::kStepNext) {
        stream.arguments.Drop();
      } else if (event.kind() != format::EventKind::kStall) {
        AddEvent(source, stream, event);
      }
    }
  }
  return block;
}

void RunScanner::AddEvent(format::SourceId source, Stream& stream, const format::Event& event) {
  using enum format::EventKind;
  constexpr std::size_t kDeepest = 64;
  const format::Arguments::Values& arguments = stream.arguments.Take();
  const format::EventKind kind = event.kind();
  const Nanos time(event.time_ns);
  if (kind == kRunBegin) {
    if (stream.open.size() == kDeepest) stream.open.erase(stream.open.begin());
    stream.open.push_back(Begin(source, event.id, event));
  } else if (kind == kRunEnd) {
    const auto run = std::find_if(stream.open.rbegin(), stream.open.rend(),
                                  [&](const OpenRun& one) { return one.model == event.id; });
    if (run == stream.open.rend()) return;
    if (event.detail() != static_cast<std::uint32_t>(format::RunEnding::kWasSetup))
      End(source, *run, time);
    stream.open.erase(std::prev(run.base()), stream.open.end());
  } else if (kind == kRunOpen || kind == kRunClose) {
    RunOfNoThread& halves = by_token_[{source, event.id}];
    if (kind == kRunOpen)
      halves.run = Begin(source, static_cast<std::uint32_t>(arguments[1]), event);
    if (kind == kRunClose) halves.end = time;
    if (!halves.run || !halves.end) return;
    End(source, *halves.run, *halves.end);
    by_token_.erase({source, event.id});
  } else if (kind == kGap) {
    Lose(stream);
  } else if (kind == kThread || (kind == kResume && event.detail() != 0)) {
    stream.open.clear();
  } else if (kind == kDeviceKernel) {
    has_device_kernels_ = true;
  }
}

RunScanner::OpenRun RunScanner::Begin(format::SourceId source, std::uint32_t model,
                                      const format::Event& event) {
  return {Nanos(event.time_ns), model,
          (event.detail() & (format::kRunWarmup | format::kRunSetup)) == 0,
          models_that_ran_.emplace(source, model).second};
}

void RunScanner::End(format::SourceId source, const OpenRun& run, Nanos time) {
  if (run.counts) ended_.push_back({source, run.begin, std::max(time, run.begin), run.is_first});
}

void RunScanner::Lose(Stream& stream) {
  lost_runs_ += std::ranges::count(std::exchange(stream.open, {}), true, &OpenRun::counts);
  stream.arguments.Drop();
}

void RunScanner::Remove(format::SourceId source, std::uint32_t model) {
  if (model != 0) {
    models_that_ran_.erase({source, model});
    return;
  }
  const auto of_source = [&](auto& sorted) {
    return std::pair(sorted.lower_bound({source, 0}), sorted.upper_bound({source, UINT32_MAX}));
  };
  for (auto [stream, end] = of_source(streams_); stream != end; stream = streams_.erase(stream))
    Lose(stream->second);
  for (auto [open, end] = of_source(by_token_); open != end; open = by_token_.erase(open))
    lost_runs_ += open->second.run ? 1 : 0;
  const auto [first, last] = of_source(models_that_ran_);
  models_that_ran_.erase(first, last);
}

void RunScanner::AbandonBefore(Nanos time) {
  for (auto& [key, stream] : streams_)
    lost_runs_ += std::erase_if(stream.open, [&](const OpenRun& run) { return run.begin < time; });
  std::erase_if(by_token_, [&](const auto& entry) {
    const auto& [run, end] = entry.second;
    if (run && run->begin < time) ++lost_runs_;
    return (run ? run->begin : end.value_or(time)) < time;
  });
}

std::vector<EndedRun> RunScanner::TakeEndedBy(Nanos time) {
  const auto later = std::stable_partition(ended_.begin(), ended_.end(),
                                           [&](const EndedRun& run) { return run.end <= time; });
  std::vector<EndedRun> taken(ended_.begin(), later);
  ended_.erase(ended_.begin(), later);
  return taken;
}

Nanos RunScanner::earliest_begin() const {
  Nanos earliest = Nanos::max();
  for (const EndedRun& run : ended_) earliest = std::min(earliest, run.begin);
  for (const auto& [key, stream] : streams_) {
    if (!stream.open.empty()) earliest = std::min(earliest, stream.open.front().begin);
  }
  for (const auto& [key, halves] : by_token_) {
    if (halves.run) earliest = std::min(earliest, halves.run->begin);
  }
  return earliest;
}

}  // namespace opline::replay
