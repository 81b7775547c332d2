#include <array>

#include "recorder/calls.h"
#include "recorder/control.h"
#include "recorder/guarded.h"
#include "recorder/process.h"
#include "recorder/stats.h"

struct opline_stats {
  opline::recorder::Statistics statistics;
  opline_id subscription = 0;
  std::string report{};
};

namespace opline::recorder::calls {
namespace {

template <typename Work>
const char* ErrorText(Work work) noexcept {
  constinit thread_local std::array<char, 512> text{};
  const char* result = "out of memory";
  Guarded([&] {
    const Status status = work();
    result = nullptr;
    if (status) return;
    const Error& error = status.error();
    const std::string message = error.what + (error.hint.empty() ? "" : ": " + error.hint);
    text[message.copy(text.data(), text.size() - 1)] = '\0';
    result = text.data();
  });
  return result;
}

// Runs work on statistics that are up to date, while no event is being added.
template <typename Work>
auto WithStats(opline_stats* stats, Work work) noexcept {
  return Guarded([&] {
    if (stats == nullptr) return decltype(work())();
    Listeners& listeners = Control::Get().listeners();
    const std::lock_guard lock(listeners.mutex());
    listeners.Deliver();
    return work();
  });
}

}  // namespace

const char* start(const opline_options* given) noexcept {
  return ErrorText([&]() -> Status {
    const opline_options options = Widen(given);
    if (Text(options.output).empty()) return Error{"the options name no output file"};
    return Control::Get().Start({.output = options.output,
                                 .instruments = Text(options.instruments),
                                 .counters = Text(options.counters),
                                 .counter_period_us = options.counter_period_us,
                                 .sample_every = options.sample_every,
                                 .keep_last_ms = options.keep_last_ms});
  });
}

const char* stop() noexcept {
  return ErrorText([] { return Control::Get().Stop(); });
}

void set_enabled(int enabled) noexcept {
  Guarded([&] { Process::Get().SetPaused(enabled == 0); });
}

int is_recording() noexcept { return opline_internal_on(); }

void flush() noexcept {
  Guarded([] {
    Control::Get().listeners().Deliver();
    Process::Get().Flush();
  });
}

void reset() noexcept {
  Guarded([] { Control::Get().Reset(); });
}

opline_id subscribe(uint32_t kinds, const opline_id* ids, size_t count, opline_listener listener,
                    void* user) noexcept {
  return Guarded([&] {
    const auto chosen = Items(ids, count);
    Control::LetGoAtExit();
    return Control::Get().listeners().Subscribe(kinds, {chosen.begin(), chosen.end()}, listener,
                                                user);
  });
}

void unsubscribe(opline_id subscription) noexcept {
  Guarded([&] { Control::Get().listeners().Unsubscribe(subscription); });
}

opline_stats* stats_create(uint32_t kinds, uint32_t warmup) noexcept {
  constexpr std::uint32_t kTimed =
      OPLINE_EVENT_RUN | OPLINE_EVENT_STEP | OPLINE_EVENT_SCOPE | OPLINE_EVENT_KERNEL;
  const opline_listener add = [](const opline_event* event, void* stats) {
    static_cast<opline_stats*>(stats)->statistics.Add(*event);
  };
  return Guarded([&] {
    auto stats = std::make_unique<opline_stats>(opline_stats{Statistics(warmup)});
    stats->subscription = Control::Get().listeners().Subscribe(
        (kinds & kTimed) | OPLINE_EVENT_DROPS, {}, add, stats.get());
    return stats.release();
  });
}

void stats_destroy(opline_stats* stats) noexcept {
  if (stats != nullptr) unsubscribe(stats->subscription);
  delete stats;
}

void stats_reset(opline_stats* stats) noexcept {
  WithStats(stats, [&] { stats->statistics.Reset(); });
}

void stats_reset_id(opline_stats* stats, opline_id id) noexcept {
  WithStats(stats, [&] { stats->statistics.Reset(id); });
}

int stats_query(opline_stats* stats, opline_id id, opline_summary* summary) noexcept {
  const auto found = WithStats(stats, [&] { return stats->statistics.Query(id); });
  if (found) Narrow(*found, summary);
  return found ? 1 : 0;
}

const char* stats_report(opline_stats* stats) noexcept {
  const char* text =
      WithStats(stats, [&] { return (stats->report = stats->statistics.Report()).c_str(); });
  return text != nullptr ? text : "";
}

void add_instrument(const opline_instrument* given) noexcept {
  Guarded([&] {
    const opline_instrument calls = Widen(given);
    Instrument instrument{calls, Text(calls.name), Text(calls.unit), Text(calls.unavailable)};
    if (calls.stop == nullptr && instrument.unavailable.empty())
      instrument.unavailable = "it has no stop function";
    Control::LetGoAtExit();
    Control::Get().AddInstrument(std::move(instrument));
  });
}

int register_backend(const char* name, opline_backend_offer offer, void* user) noexcept {
  return Guarded([&] {
    const bool has_context = Control::Get().RegisterBackend(Text(name), offer, user);
    Control::LetGoAtExit();
    return has_context ? 1 : 0;
  });
}

}  // namespace opline::recorder::calls
