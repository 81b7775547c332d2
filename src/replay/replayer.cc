#include "replay/replayer.h"

#include <algorithm>
#include <queue>

#include "replay/event_merge.h"
#include "replay/scheduling_reader.h"

namespace opline::replay {
namespace {

Run::Mark RunMark(std::uint32_t detail) {
  if ((detail & format::kRunSetup) != 0) return Run::Mark::kSetup;
  return (detail & format::kRunWarmup) != 0 ? Run::Mark::kWarmup : Run::Mark::kNone;
}

class Replayer final : Lanes {
 public:
  Replayer(const RecordedEvents& events, Reading& reading, const OnWindow& on_window)
      : Lanes(reading.profile, reading.survey != nullptr ? &reading.survey->profile : nullptr,
              reading.is_first_survey(), reading.window.executions),
        events_(events),
        reading_(reading),
        catalog_(reading.catalog),
        on_window_(on_window),
        streams_(events.streams.size()) {
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      streams_[i].source = events.streams[i].source;
      streams_[i].lane = &AddLane(ProcessId{streams_[i].source});
    }
  }

  Result<EventFaults> Read() && {
    OPLINE_TRY(merge_.Run(*this));
    OPLINE_TRY(status_);
    for (Stream& stream : streams_) details_.FinishJob(stream);
    leftovers_.details = details_.Finish();
    reading_.Use(kNoRun);
    ++reading_.events_read;
    if (!Flush(std::nullopt)) return status_.error();
    if (reading_.survey != nullptr) CountLeftovers();
    return std::move(leftovers_);
  }

  void OnBlock(std::size_t position, const format::EventBlock& block) {
    if (block.stream == format::kLoadStream || block.stream == format::kSampleStream) return;
    Stream& stream = streams_[position];
    // Reported runs stand alone, and a period may have left some out.
    const std::uint32_t expected = std::exchange(stream.next_sequence, block.sequence + 1);
    stream.has_own_runs = block.has_own_runs;
    SetThread(stream, block.thread);
    if (block.sequence != expected && block.stream != format::kReportedStream) {
      Gap(stream);
      // A thread may have been idle since, while others finished runs.
      if (const auto from = events_.streams[position].kept_from; from && expected == 0)
        stream.lane->Touch(*from);
    }
    leftovers_.dropped_events += block.dropped;
  }

  void OnMalformed(std::size_t position) {
    ++leftovers_.malformed_blocks;
    Gap(streams_[position]);
  }

  // Returns the first event that it did not take, or null to stop.
  [[gnu::flatten]] const format::Event* OnEvents(std::size_t position,
                                                 std::span<const format::Event> events,
                                                 std::int64_t until_ns) {
    using enum format::EventKind;
    Stream& stream = streams_[position];
    current_ = &stream;
    Lane& lane = *stream.lane;
    const format::SourceId source = stream.source;
    for (const format::Event& event : events) {
      if (stream.arguments.Collect(event)) continue;
      if (event.time_ns > until_ns) return &event;
      ++reading_.events_read;
      const format::EventKind kind = event.kind();
      if (kind == kStall) [[unlikely]] {
        lane.Stall(event.id);
        continue;
      }
      if (stream.job && kind != kWorker) details_.FinishJob(stream);
      const Nanos time(event.time_ns);
      if (kind <= kStepNext) stream.arguments.Drop();
      if (kind == kStepBegin) {
        lane.BeginStep(time, catalog_.FindStep(source, event.id));
      } else if (kind == kStepEnd) {
        lane.EndStep(time, catalog_.FindStep(source, event.id));
      } else if (kind == kStepNext) {
        lane.NextStep(time, catalog_.FindStep(source, event.id));
      } else {
        AddOther(stream, event, stream.arguments.Take());
      }
      if (reading_.in_window >= window_size_ && !Flush(time)) return nullptr;
    }
    return events.data() + events.size();
  }

 private:
  [[gnu::noinline]] void AddOther(Stream& stream, const format::Event& event,
                                  const format::Arguments::Values& arguments) {
    using enum format::EventKind;
    Lane& lane = *stream.lane;
    const format::SourceId source = stream.source;
    const Nanos time(event.time_ns);
    if (const auto kind = event.kind();
        kind == kRunBegin || kind == kRunEnd || kind == kRunEnter || kind == kRunLeave)
      stream.may_be_in_unseen_run = false;
    switch (event.kind()) {
      case kRunBegin:
      case kRunOpen:
        return BeginRun(stream, event, arguments);
      case kRunEnd:
        return EndRun(stream, event);
      case kRunClose:
        return CloseByToken(stream, event, arguments[0]);
      case kRunEnter:
        return lane.EnterRun(time, RunOfToken(source, event));
      case kRunLeave:
        return lane.LeaveRun(time);
      case kOffProcessor:
        return lane.WasOffProcessor({Nanos(arguments[0]), Nanos(arguments[1]), event.id});
      case kPageFaults:
        return lane.WasOffProcessor({.page_faults = event.id});
      case kCodeSample:
        return details_.samples().Add(source, event);
      case kLoad:
        return loads_.AddLoad(ProcessId{source}, time, arguments);
      case kThread:
        return SetThread(stream, event.id);
      case kGap:
        details_.NoteBlindSpot(stream);
        return Gap(stream);
      case kResume:
        lane.Resume(event.detail() != 0);
        stream.may_be_in_unseen_run = stream.has_own_runs;
        if (event.detail() != 0) details_.NoteBlindSpot(stream);
        return stream.Interrupt(event.detail() != 0);
      default:
        return details_.Add(stream, event, arguments);
    }
  }

  void BeginRun(Stream& stream, const format::Event& event,
                const format::Arguments::Values& arguments) {
    const format::SourceId source = stream.source;
    const Nanos time(event.time_ns);
    const NameId phase = catalog_.FindName(source, static_cast<std::uint32_t>(arguments[0]));
    const bool is_for_samples = time >= events_.only_samples_from;
    const Run::Mark mark = is_for_samples ? Run::Mark::kSetup : RunMark(event.detail());
    const bool is_nested = stream.lane->Current().run != kNoRun;
    RunId run = kNoRun;
    if (event.kind() == format::EventKind::kRunBegin) {
      run = stream.lane->BeginRun(time, catalog_.FindModel(source, event.id), phase, mark);
    } else {
      const ModelId model = catalog_.FindModel(source, static_cast<std::uint32_t>(arguments[1]));
      stream.lane->Touch(time);
      run = OpenRun(time, ProcessId{source}, model, phase, mark);
      if (reading_.is_first_survey()) reading_.survey->profile.runs[run].is_of_no_thread = true;
      open_runs_.Begin(SourceKey(source, event.id), {run, arguments[2]});
      details_.origins().AddToken(source, event.id, {{{std::nullopt, run}, time}, time});
    }
    if (reading_.is_first_survey()) {
      Run& begun = reading_.survey->profile.runs[run];
      begun.slowed = (event.detail() & format::kRunSlowed) != 0;
      begun.scheduling.is_known = (event.detail() & format::kRunMetered) != 0;
      begun.is_nested = is_nested;
      begun.is_for_samples = is_for_samples;
      if (!stream.scopes.empty()) begun.scope = stream.scopes.innermost().scope;
      loads_.BeginRun(run, begun);
    }
    // Each survey finds these anew.
    if (reading_.survey != nullptr) {
      Run& begun = reading_.survey->profile.runs[run];
      begun.items = 0, begun.lacks_kernels = false;
    }
    if (reading_.survey == nullptr && reading_.profile.runs[run].whole)
      unfinished_.emplace(reading_.hindsight.last_use[run], run);
  }

  RunId RunOfToken(format::SourceId source, const format::Event& event) {
    if (event.id == 0 || event.id == format::kUnsampledToken) return kNoRun;
    if (const RunOfNoThread* open = open_runs_.Find(SourceKey(source, event.id))) return open->run;
    return details_.origins().OfToken(source, event.id, Nanos(event.time_ns)).place.run;
  }

  void CloseByToken(Stream& stream, const format::Event& event, std::uint64_t pauses) {
    stream.lane->Touch(Nanos(event.time_ns));
    const std::optional<RunOfNoThread> open = open_runs_.End(SourceKey(stream.source, event.id));
    if (!open) {
      ++leftovers_.unknown_runs;
      return;
    }
    // As on a thread, a run with a pause in it never ends.
    if (open->pauses != pauses) return;
    CloseRun(Nanos(event.time_ns), open->run, event.detail() != 0);
    NoteEnd(open->run);
  }

  void EndRun(Stream& stream, const format::Event& event) {
    const bool was_setup =
        event.detail() == static_cast<std::uint32_t>(format::RunEnding::kWasSetup);
    const RunId run =
        stream.lane->EndRun(Nanos(event.time_ns), catalog_.FindModel(stream.source, event.id),
                            event.detail() != 0 && !was_setup);
    if (was_setup && run != kNoRun && reading_.is_first_survey())
      reading_.survey->profile.runs[run].mark = Run::Mark::kSetup;
    stream.last_ended = run;
    NoteEnd(run);
  }

  void NoteEnd(RunId run) {
    if (run == kNoRun) return;
    reading_.Use(run);
    if (reading_.is_first_survey()) loads_.EndRun(run, reading_.survey->profile.runs[run]);
  }

  void OnExecution(ProcessId process, Execution& execution) override {
    details_.jobs().NoteExecution(execution);
    if (execution.run == kNoRun && (current_ == nullptr || !current_->may_be_in_unseen_run)) {
      if (const RunIndex* index = reading_.IndexForWork(execution.begin, execution.end()))
        Adopt(*index, process, execution);
    }
    reading_.NoteEmitted(execution.run);
  }

  void Gap(Stream& stream) {
    details_.FinishJob(stream);
    stream.lane->Gap();
    stream.may_be_in_unseen_run = stream.has_own_runs;
    stream.Interrupt(true);
    stream.arguments.Take();
  }

  void SetThread(Stream& stream, std::uint32_t thread) {
    if (stream.thread == thread) return;
    stream.may_be_in_unseen_run = false;
    details_.FinishJob(stream);
    details_.samples().SetLane(stream.source, stream.thread, nullptr);
    details_.samples().SetLane(stream.source, thread, stream.lane);
    details_.jobs().SetLane(std::exchange(stream.thread, thread), nullptr);
    stream.lane->SetThread(thread);
    stream.scopes.LeaveOutAll();
    stream.kernels.LeaveOutAll();
    while (!stream.waits.empty()) stream.waits.Abandon();  // The lane counts them, as steps.
    details_.jobs().SetLane(thread, stream.lane);
    if (!reading_.is_first_survey() || thread == 0) return;
    auto& processes = reading_.survey->profile.processes;
    if (const auto process = processes.find(ProcessId{stream.source}); process != processes.end())
      process->second.threads.insert(thread);
  }

  // Returns whether to go on. `now` is empty at the end.
  [[gnu::noinline]] bool Flush(std::optional<Nanos> now) {
    Window& window = reading_.window;
    window.follows_time = true;
    for (; !unfinished_.empty() && unfinished_.top().first < reading_.events_read;
         unfinished_.pop())
      window.finished_runs.push_back(unfinished_.top().second);
    if (now && reading_.survey == nullptr) {
      // The step that stands for a job is made when the job ends.
      window.reached =
          std::min(*now, Nanos(merge_.others_resume_at())) - reading_.hindsight.longest_job;
      ListOpenSteps(window.open_since);
      std::sort(window.open_since.begin(), window.open_since.end());
    }
    status_ = on_window_(window);
    window.Clear();
    reading_.in_window = 0;
    return static_cast<bool>(status_);
  }

  void CountLeftovers() {
    leftovers_.lanes = FinishLanes();
    // Otherwise they may have been closed unseen.
    if (!reading_.profile.has_blind_spots) leftovers_.lanes.open_runs += open_runs_.unended();
    for (const Stream& stream : streams_) {
      leftovers_.lanes.unpaired +=
          stream.scopes.unpaired() + stream.kernels.unpaired() + stream.waits.unpaired();
      leftovers_.unfinished_scopes +=
          stream.scopes.frames().size() + stream.kernels.frames().size();
    }
  }

  struct RunOfNoThread {
    RunId run;
    std::uint64_t pauses;  // How often recording had been paused when it began.
  };

  static constexpr std::size_t kMostOpenRuns = 1 << 19;
  using LastUse = std::pair<std::uint64_t, RunId>;

  const RecordedEvents& events_;
  Reading& reading_;
  Catalog& catalog_;
  const OnWindow& on_window_;
  const std::size_t window_size_ = reading_.profile.window_size;
  EventMerge merge_{events_.file, events_.streams};
  DetailReader details_{reading_, *this};
  LoadReader loads_;
  std::vector<Stream> streams_;
  const Stream* current_ = nullptr;
  OpenKeys<RunOfNoThread> open_runs_{kMostOpenRuns};  // By source and token.
  std::priority_queue<LastUse, std::vector<LastUse>, std::greater<>> unfinished_;
  EventFaults leftovers_;
  Status status_;
};

}  // namespace

Result<EventFaults> ReadEvents(const RecordedEvents& events, Reading& reading,
                               const OnWindow& on_window) {
  return Replayer(events, reading, on_window).Read();
}

}  // namespace opline::replay
