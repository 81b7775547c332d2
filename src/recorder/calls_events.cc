#include <algorithm>

#include "recorder/calls.h"
#include "recorder/guarded.h"
#include "recorder/process.h"
#include "recorder/thread.h"

namespace opline::recorder::calls {
namespace {

using format::EventKind;
using format::Tag;

std::uint64_t Bits(std::int64_t value) { return static_cast<std::uint64_t>(value); }
std::uint64_t Bits(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

static_assert(OPLINE_MAX_SIZES == format::kMostArguments);

void WriteSizes(EventKind kind, opline_id id, std::span<const std::int64_t> sizes) {
  const std::size_t count = std::min(sizes.size(), format::kMostArguments);
  if (RingWriter* writer = thread::SampledWriter()) {
    writer->Write(Tag(kind, static_cast<std::uint32_t>(count)), id,
                  std::span(reinterpret_cast<const std::uint64_t*>(sizes.data()), count));
  }
}

// Its token ties it to the step or run that is open at `time_ns`.
void AddKernel(const opline_timed_kernel& kernel, std::int64_t time_ns,
               std::vector<format::Event>& events) {
  const opline_token token = thread::NextToken();
  events.push_back({time_ns, token, Tag(EventKind::kToken, 1)});
  const auto duration = static_cast<std::int64_t>(Bits(kernel.end_ns) - Bits(kernel.begin_ns));
  for (const std::int64_t value :
       std::array<std::int64_t, 4>{token, kernel.device, kernel.begin_ns, duration})
    events.push_back({value, kernel.name, Tag(EventKind::kArgument)});
  events.push_back(
      {time_ns, kernel.name, Tag(EventKind::kDeviceKernel, format::kLaunchByHostClock)});
}

// The events that the run would have left had it been timed live. Nothing outlasts what it is in.
std::vector<format::Event> RunEvents(opline_id phase, format::Event begin, format::Event end,
                                     std::span<const opline_timed_step> steps,
                                     std::span<const opline_timed_kernel> given) {
  std::vector<opline_timed_kernel> kernels(given.begin(), given.end());
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const auto& a, const auto& b) { return a.step < b.step; });
  std::vector<format::Event> events = {{phase, begin.id, Tag(EventKind::kArgument)}, begin};
  for (const opline_timed_kernel& kernel : kernels) {
    if (kernel.step >= steps.size()) AddKernel(kernel, begin.time_ns, events);
  }
  auto kernel = kernels.begin();
  end.time_ns = std::max(end.time_ns, begin.time_ns);
  std::vector<format::Event> ends = {end};
  for (const opline_timed_step& step : steps) {
    for (; ends.size() > 1 && ends.back().time_ns <= step.begin_ns; ends.pop_back()) {
      events.push_back(ends.back());
    }
    const std::int64_t latest = ends.back().time_ns;
    const std::int64_t first = std::clamp(step.begin_ns, events.back().time_ns, latest);
    events.push_back({first, step.step, Tag(EventKind::kStepBegin)});
    const auto position = static_cast<std::size_t>(&step - steps.data());
    for (; kernel != kernels.end() && kernel->step == position; ++kernel)
      AddKernel(*kernel, first, events);
    ends.push_back({std::clamp(step.end_ns, first, latest), step.step, Tag(EventKind::kStepEnd)});
  }
  events.insert(events.end(), ends.rbegin(), ends.rend());
  return events;
}

}  // namespace

opline_internal_writer* internal_push(uint32_t layout, uint32_t tag, uint32_t id) noexcept {
  return thread::Push(layout, tag, id);
}

void run_begin(opline_id model, opline_id phase, uint32_t flags) noexcept {
  thread::BeginRun(model, phase, flags);
}
void run_end(opline_id model) noexcept { thread::EndRun(model, format::RunEnding::kDone); }
void run_fail(opline_id model) noexcept { thread::EndRun(model, format::RunEnding::kFailed); }
void run_discard(opline_id model) noexcept { thread::EndRun(model, format::RunEnding::kWasSetup); }
opline_token run_open(opline_id model, opline_id phase, uint32_t flags) noexcept {
  return thread::OpenRun(model, phase, flags);
}
void run_close(opline_token run, int failed) noexcept { thread::CloseRun(run, failed != 0); }
void run_enter(opline_token run) noexcept { thread::EnterRun(run); }
void run_leave() noexcept { thread::LeaveRun(); }
void run_inputs(opline_id inputs) noexcept {
  if (RingWriter* writer = thread::SampledWriter())
    writer->Write(Tag(EventKind::kRunInputs), inputs);
}
void run_sized_inputs(opline_id inputs, const int64_t* sizes, size_t count) noexcept {
  WriteSizes(EventKind::kRunInputs, inputs, Items(sizes, count));
}
void run_shapes(opline_id shapes, const int64_t* sizes, size_t count) noexcept {
  WriteSizes(EventKind::kRunShapes, shapes, Items(sizes, count));
}
void run_items(uint32_t count, int64_t context) noexcept {
  if (RingWriter* writer = thread::SampledWriter())
    writer->Write(Tag(EventKind::kRunItems), count, {Bits(context)});
}
void wait_begin(opline_id name) noexcept {
  if (RingWriter* writer = thread::SampledWriter()) writer->Write(Tag(EventKind::kWaitBegin), name);
}
void wait_end(opline_id name) noexcept {
  if (RingWriter* writer = thread::SampledWriter()) writer->Write(Tag(EventKind::kWaitEnd), name);
}
void span_begin(opline_id name, uint64_t key) noexcept {
  thread::Write(EventKind::kSpanBegin, name, {key});
}
void span_end(uint64_t key) noexcept { thread::Write(EventKind::kSpanEnd, 0, {key}); }
opline_token current() noexcept { return thread::NewToken(false); }
opline_id current_model() noexcept { return thread::CurrentModel(); }
opline_token expect_launch() noexcept { return thread::NewToken(true); }
void kernel_begin(opline_token token, opline_id name) noexcept { thread::BeginKernel(token, name); }
void kernel_end(opline_id name) noexcept { thread::EndKernel(name); }

void report_kernel(opline_token token, opline_id name, opline_id device, int64_t begin_ns,
                   int64_t end_ns) noexcept {
  if (thread::IsUnsampled(token)) return;
  thread::Write(EventKind::kDeviceKernel, name,
                {token, device, Bits(begin_ns), Bits(end_ns) - Bits(begin_ns)});
}

void report_launch(const opline_launch* given) noexcept {
  const opline_launch launch = Widen(given);
  RingWriter* writer = !thread::IsUnsampled(launch.token) ? thread::Writer() : nullptr;
  if (writer == nullptr) return;
  static_assert(OPLINE_LAUNCH_HOST_CLOCK == format::kLaunchByHostClock &&
                OPLINE_LAUNCH_CAPTURED == format::kLaunchCaptured &&
                OPLINE_LAUNCH_LOST == format::kLaunchLost);
  if (const std::uint32_t why = launch.flags & (format::kLaunchCaptured | format::kLaunchLost);
      launch.name == 0 || why != 0)
    return writer->Write(Tag(EventKind::kDeviceKernel, format::kLaunchWithdrawn | why), 0,
                         {launch.token});
  const auto since = [&](std::int64_t time) {
    return time == 0 ? 0 : Bits(launch.begin_ns) - Bits(time) + 1;
  };
  const auto& global = launch.global_size;
  const auto& local = launch.local_size;
  const format::Arguments::Values values = {launch.token,
                                            launch.device,
                                            Bits(launch.begin_ns),
                                            Bits(launch.end_ns) - Bits(launch.begin_ns),
                                            launch.queue,
                                            since(launch.queued_ns),
                                            since(launch.submitted_ns),
                                            launch.bytes,
                                            global[0],
                                            local[0],
                                            global[1],
                                            local[1],
                                            global[2],
                                            local[2],
                                            launch.captured};
  std::span<const std::uint64_t> arguments = values;
  while (arguments.size() > 1 && arguments.back() == 0)
    arguments = arguments.first(arguments.size() - 1);
  writer->Write(Tag(EventKind::kDeviceKernel, launch.flags & format::kLaunchByHostClock),
                launch.name, arguments);
}

void report_device_lost() noexcept { thread::Write(EventKind::kDeviceLost, 0); }

void report_job(opline_id pool, opline_id name, int64_t begin_ns, uint32_t threads,
                const opline_worker* workers, size_t count) noexcept {
  RingWriter* writer = thread::SampledWriter();
  if (writer == nullptr) return;
  writer->Write(Tag(EventKind::kJob), name, {pool, Bits(begin_ns), threads});
  for (const opline_worker& worker : Items(workers, count)) {
    writer->Write(Tag(EventKind::kWorker), worker.thread,
                  {Bits(worker.begin_ns) - Bits(begin_ns),
                   Bits(worker.end_ns) - Bits(worker.begin_ns), Bits(worker.busy_ns)});
  }
}

opline_meter* current_meter() noexcept {
  return reinterpret_cast<opline_meter*>(thread::CurrentMeter());
}
void meter_enter(opline_meter* meter) noexcept {
  if (meter != nullptr) thread::JoinMeter(*reinterpret_cast<InstrumentStack*>(meter));
}
void meter_leave(opline_meter* meter) noexcept {
  if (meter != nullptr) thread::LeaveMeter(*reinterpret_cast<InstrumentStack*>(meter));
}

void sync_device(opline_id device, int64_t now_ns) noexcept {
  thread::Write(EventKind::kDeviceClock, device, {Bits(now_ns)});
}

void allocated(const void* address, uint64_t bytes, opline_id label) noexcept {
  thread::Write(EventKind::kAllocation, label, {Bits(address), bytes});
}

void released(const void* address) noexcept {
  if (address != nullptr) thread::Write(EventKind::kRelease, 0, {Bits(address)});
}

void annotate(opline_id name) noexcept { thread::Write(EventKind::kAnnotation, name); }

void report_run(opline_id model, opline_id phase, uint32_t flags, int64_t begin_ns, int64_t end_ns,
                const opline_timed_step* steps, size_t step_count) noexcept {
  report_device_run(model, phase, flags, begin_ns, end_ns, steps, step_count, nullptr, 0);
}

void report_device_run(opline_id model, opline_id phase, uint32_t flags, int64_t begin_ns,
                       int64_t end_ns, const opline_timed_step* steps, size_t step_count,
                       const opline_timed_kernel* kernels, size_t kernel_count) noexcept {
  if (opline_internal_on() == 0) return;
  Guarded([&] {
    if (!thread::IsSampled(model, phase, flags, Process::Get().thread_settings().sample_every))
      return;
    Process::Get().Report(RunEvents(phase, {begin_ns, model, thread::RunBeginTag(flags)},
                                    {end_ns, model, Tag(EventKind::kRunEnd)},
                                    Items(steps, step_count), Items(kernels, kernel_count)));
  });
}

}  // namespace opline::recorder::calls
