#include "recorder/control.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "recorder/guarded.h"
#include "recorder/process.h"
#include "recorder/stock_instruments.h"
#include "recorder/thread.h"

namespace opline::recorder {
namespace {

Control* g_control = nullptr;

void NewControl() {
  const auto control = std::make_shared<Control>();
  g_control = control.get();
  Leak(control);
}

// Whoever asked through the environment has no other way to hear of it.
void Complain(const Status& status) {
  if (status) return;
  const Error& error = status.error();
  std::fprintf(stderr, "opline: %s%s%s\n", error.what.c_str(), error.hint.empty() ? "" : ": ",
               error.hint.c_str());
}

}  // namespace

Control& Control::Get() { return *g_control; }

void Control::Install() {
  NewControl();
  pthread_atfork([] { Process::Get().LockForFork(); },
                 [] { Process::Get().UnlockAfterFork(false); },
                 [] {
                   Guarded([] { Process::Get().UnlockAfterFork(true); });
                   BackgroundThread::ForgetAll();
                   const bool started_by_host = Get().started_by_host_;
                   Guarded(NewControl);
                   Get().started_by_host_ = started_by_host;
                 });
  std::atexit([] { Guarded([] { Complain(Get().End()); }); });
  const Result<Settings> settings = Settings::FromEnvironment(kServerSink.variable);
  if (!settings) return Complain(settings.error());
  if (settings->uses_server || !settings->collector.empty() || !settings->output.empty())
    Complain(Get().Start(*settings, true));
}

void Control::LetGoAtExit() {
  std::atexit([] {
    Guarded([] {
      Control& control = Get();
      control.listeners_.Close();
      const std::lock_guard lock(control.mutex_);
      control.backends_.Release();
      control.StopInstruments();
    });
  });
}

Status Control::Start(const Settings& settings, bool from_environment) {
  const std::lock_guard lock(mutex_);
  OPLINE_LET(instruments, ChooseInstruments(settings.instruments));
  Process& process = Process::Get();
  OPLINE_TRY(process.Start(settings, from_environment));
  started_by_host_ = !from_environment;
  if (!settings.counters.empty())
    process.DescribeRecording({.properties = {{0, "counters", settings.counters}}});
  if (settings.sample_every > 1) {
    process.DescribeRecording(
        {.properties = {{0, "sample_every", std::to_string(settings.sample_every)}}});
  }
  instruments.insert(instruments.end(), added_.begin(), added_.end());
  StartInstruments(std::move(instruments));
  backends_.Activate(settings);
  return {};
}

Status Control::Stop() {
  const std::lock_guard lock(mutex_);
  if (started_by_host_) return End();
  Process::Get().Flush();
  return {};
}

Status Control::End() {
  const std::lock_guard lock(mutex_);
  backends_.Deactivate();
  StopInstruments();
  return Process::Get().Stop();
}

void Control::Reset() {
  const std::lock_guard lock(mutex_);
  Complain(Stop());
  backends_.Release();
  StopInstruments();
  added_.clear();
  if (const std::optional<Settings> going_on = Process::Get().settings()) {
    if (Result<Instruments> stock = ChooseInstruments(going_on->instruments))
      StartInstruments(std::move(*stock));
  }
  Process::Get().SetPaused(false);
}

void Control::AddInstrument(Instrument instrument) {
  const std::lock_guard lock(mutex_);
  added_.push_back(instrument);
  if (Process::Get().settings()) StartInstruments({std::move(instrument)});
}

bool Control::RegisterBackend(const std::string& name, opline_backend_offer offer, void* user) {
  const std::lock_guard lock(mutex_);
  return backends_.Register(name, offer, user, Process::Get().settings());
}

std::optional<std::set<std::uint32_t>> Control::TrySelectCounters(
    const std::set<std::uint32_t>& ids, std::uint32_t period_us) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  // At exit the backends are done with, and must not start again.
  return Process::Get().settings() ? backends_.Select(ids, period_us) : std::set<std::uint32_t>();
}

void Control::StartInstruments(Instruments instruments) {
  if (instruments.empty()) return;
  Process& process = Process::Get();
  for (Instrument& instrument : instruments) {
    instrument.counter = process.NewId();
    process.DescribeRecording({.counters = {{.id = instrument.counter,
                                             .category = "instrument",
                                             .name = instrument.name,
                                             .unit = instrument.unit,
                                             .absolute = instrument.calls.absolute != 0,
                                             .selected = true,
                                             .unavailable = instrument.unavailable,
                                             .around = instrument.calls.around}}});
  }
  running_.insert(running_.end(), instruments.begin(), instruments.end());
  whole_recording_.emplace_back(std::make_shared<const Instruments>(std::move(instruments)))
      .Start(OPLINE_AROUND_RECORDING, 0);
  process.SetInstruments(std::make_shared<const Instruments>(running_));
}

void Control::StopInstruments() {
  Process& process = Process::Get();
  for (; !whole_recording_.empty(); whole_recording_.pop_back()) {
    // These values alone are no reason to start a recording.
    RingWriter* writer = process.has_recorded() ? thread::Writer() : nullptr;
    if (writer != nullptr) whole_recording_.back().Stop(OPLINE_AROUND_RECORDING, 0, *writer);
  }
  if (!std::exchange(running_, {}).empty()) process.SetInstruments(nullptr);
}

}  // namespace opline::recorder
