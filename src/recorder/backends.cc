#include "recorder/backends.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>

#include "base/counter_names.h"
#include "base/strings.h"
#include "recorder/guarded.h"
#include "recorder/process.h"
#include "recorder/thread.h"

namespace opline::recorder {
namespace {

constexpr std::uint32_t kDefaultPeriodUs = 10'000;

constexpr std::uint32_t kMaxCores = 4096;

constexpr opline_timeline kTimeline = {
    sizeof(opline_timeline), opline_name,       opline_add_step,     opline_step_begin,
    opline_step_end,         opline_current,    opline_kernel_begin, opline_kernel_end,
    opline_report_kernel,    opline_sync_device};

}  // namespace

// Its counters are fixed once the offer is over, so the handle's calls need no lock.
class Backend : public opline_service {
 public:
  explicit Backend(std::string name)
      : opline_service{sizeof(opline_service), &kTimeline, opline_new_id, opline_is_recording,
                       RegisterCounter,        Push,       CounterStatus, ActiveCounters},
        name_(std::move(name)) {}

  bool Offer(opline_backend_offer offer, void* user) {
    const bool accepted = offer(this, &context, user) != 0;
    offering_ = false;
    return accepted;
  }

  // Returns all its counters, with what became of each.
  template <typename IsWanted>
  std::vector<format::CounterInfo> Activate(IsWanted is_wanted, std::uint32_t period_us) {
    std::vector<std::uint32_t> ids;
    std::vector<format::CounterInfo> infos;
    for (auto& [local_id, counter] : counters_) {
      counter.active = is_wanted(counter.info);
      if (counter.active) ids.push_back(local_id);
      infos.emplace_back(counter.info).selected = counter.active;
    }
    period_us_ = period_us;
    const char* refusal = ids.empty() ? nullptr : Tell(period_us, ids);
    if (refusal != nullptr) {
      for (format::CounterInfo& info : infos) info.unavailable = refusal;
      for (auto& [local_id, counter] : counters_) counter.active = false;
    }
    active_ = !ids.empty() && refusal == nullptr;
    return infos;
  }

  bool active() const { return active_; }

  void Poll() const {
    if (active_ && context.poll != nullptr) context.poll(context.user);
  }

  void Deactivate() {
    Poll();
    for (auto& [local_id, counter] : counters_) counter.active = false;
    if (std::exchange(active_, false)) Tell(0, {});
  }

  opline_context context{sizeof(opline_context)};

 private:
  struct Counter {
    format::CounterInfo info;
    std::atomic<bool> active = false;
  };

  const char* Tell(std::uint32_t period_us, const std::vector<std::uint32_t>& ids) const {
    if (context.activate == nullptr) return nullptr;
    return context.activate(context.user, period_us, ids.data(), ids.size());
  }

  static const Counter* Find(opline_service* self, std::uint32_t local_id) {
    const auto& counters = static_cast<Backend*>(self)->counters_;
    const auto found = counters.find(local_id);
    return found == counters.end() ? nullptr : &found->second;
  }

  bool CanRegister(const opline_counter_info& given, std::uint32_t count) const {
    if (!offering_ || Text(given.name).empty() || count > kMaxCores ||
        given.local_id > UINT32_MAX - count) {
      return false;
    }
    return std::none_of(counters_.begin(), counters_.end(), [&](const auto& entry) {
      const format::CounterInfo& info = entry.second.info;
      return (entry.first >= given.local_id && entry.first < given.local_id + count) ||
             (info.name == given.name && info.category == Text(given.category));
    });
  }

  static opline_id RegisterCounter(opline_service* self,
                                   const opline_counter_info* counter) noexcept {
    return Guarded([&]() -> opline_id {
      Backend& backend = *static_cast<Backend*>(self);
      const opline_counter_info given = Widen(counter);
      const std::uint32_t count = std::max(given.cores, 1U);
      if (!backend.CanRegister(given, count)) return 0;
      for (std::uint32_t core = 0; core < count; ++core) {
        backend.counters_[given.local_id + core].info = {
            .id = Process::Get().NewId(),
            .backend = backend.name_,
            .category = Text(given.category),
            .name = given.name,
            .description = Text(given.description),
            .unit = Text(given.unit),
            .device = Text(given.device),
            .set = Text(given.set),
            .core = given.cores > 0 ? std::optional(core) : std::nullopt,
            .absolute = given.absolute != 0};
      }
      return backend.counters_[given.local_id].info.id;
    });
  }

  static void Push(opline_service* self, std::uint32_t local_id, double value,
                   opline_token token) noexcept {
    const Counter* counter = Find(self, local_id);
    if (counter == nullptr || !counter->active || thread::IsUnsampled(token)) return;
    thread::Write(format::EventKind::kSample, counter->info.id,
                  {std::bit_cast<std::uint64_t>(value), token});
  }

  static int CounterStatus(opline_service* self, std::uint32_t local_id,
                           opline_counter_status* status) noexcept {
    const Counter* counter = Find(self, local_id);
    if (counter == nullptr) return 0;
    const bool active = counter->active;
    Narrow({0, local_id, counter->info.id, active ? 1 : 0,
            active ? static_cast<Backend*>(self)->period_us_.load() : 0},
           status);
    return 1;
  }

  static std::size_t ActiveCounters(opline_service* self, std::uint32_t* local_ids,
                                    std::size_t capacity) noexcept {
    std::size_t count = 0;
    for (const auto& [local_id, counter] : static_cast<Backend*>(self)->counters_) {
      if (!counter.active) continue;
      if (local_ids != nullptr && count < capacity) local_ids[count] = local_id;
      ++count;
    }
    return count;
  }

  std::string name_;
  std::map<std::uint32_t, Counter> counters_;
  std::atomic<std::uint32_t> period_us_ = 0;
  std::atomic<bool> offering_ = true;
  bool active_ = false;
};

bool Backends::Register(const std::string& name, opline_backend_offer offer, void* user,
                        const std::optional<Settings>& settings) {
  if (offer == nullptr) return false;
  const auto backend = std::make_shared<Backend>(name);
  Leak(backend);  // The handle may be used for as long as the process lives.
  if (!backend->Offer(offer, user)) return false;
  const std::lock_guard lock(mutex_);
  backends_.push_back(backend);
  if (settings) Activate(*backend, *settings);
  return true;
}

void Backends::Activate(const Settings& settings) {
  const std::lock_guard lock(mutex_);
  for (const auto& backend : backends_) Activate(*backend, settings);
}

void Backends::Activate(Backend& backend, const Settings& settings) {
  const std::uint32_t period_us = settings.counter_period_us == 0
                                      ? kDefaultPeriodUs
                                      : std::max(settings.counter_period_us, kShortestPeriodUs);
  const std::vector<std::string_view> words = Split(settings.counters, ",");
  const auto is_wanted = [&](const format::CounterInfo& info) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return SelectsCounter(word, info); });
  };
  // The others are listed too, so that a report can say what there is to choose from.
  Process::Get().DescribeRecording({.counters = backend.Activate(is_wanted, period_us)});
  if (backend.active()) StartPolling(period_us);
}

std::set<std::uint32_t> Backends::Select(const std::set<std::uint32_t>& ids,
                                         std::uint32_t period_us) {
  Deactivate();
  const std::lock_guard lock(mutex_);
  std::set<std::uint32_t> active;
  for (const auto& backend : backends_) {
    const auto is_wanted = [&](const format::CounterInfo& info) { return ids.contains(info.id); };
    for (const format::CounterInfo& info : backend->Activate(is_wanted, period_us)) {
      if (info.selected && backend->active()) active.insert(info.id);
    }
  }
  if (!active.empty()) StartPolling(period_us);
  return active;
}

void Backends::StartPolling(std::uint32_t period_us) {
  if (poller_) return;
  poller_ = std::make_unique<BackgroundThread>("opline-poll", std::chrono::microseconds(period_us),
                                               true, [this] { Poll(); });
}

void Backends::Poll() {
  const std::lock_guard lock(mutex_);
  for (const auto& backend : backends_) backend->Poll();
}

void Backends::Deactivate() {
  poller_.reset();
  for (const auto& backend : backends_) backend->Deactivate();
}

void Backends::Release() {
  Deactivate();
  for (const auto& backend : std::exchange(backends_, {})) {
    if (backend->context.release != nullptr) backend->context.release(backend->context.user);
  }
}

}  // namespace opline::recorder
