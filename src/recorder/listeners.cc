#include "recorder/listeners.h"

#include <algorithm>

#include "recorder/drain.h"
#include "recorder/process.h"

namespace opline::recorder {
namespace {

using format::EventKind;

// Begins that never end must not use up the host's memory.
constexpr std::size_t kMaxOpen = 1024;
constexpr std::size_t kMaxOpenKeys = 1 << 16;

}  // namespace

opline_id Listeners::Subscribe(std::uint32_t kinds, std::unordered_set<opline_id> ids,
                               opline_listener listener, void* user) {
  if (listener == nullptr) return 0;
  const std::lock_guard lock(mutex_);
  Deliver();
  if (!converter_) converter_.emplace();
  // It stays for good once made, so nobody ever waits for it while a listener waits for them.
  if (!thread_) {
    thread_ = std::make_unique<BackgroundThread>("opline-listen", kLookAtRingsEvery, true,
                                                 [this] { Deliver(); });
  }
  subscribers_.push_back({Process::Get().NewId(), kinds, std::move(ids), listener, user});
  Process::Get().SetListening(true);
  return subscribers_.back().id;
}

void Listeners::Unsubscribe(opline_id id) {
  const std::lock_guard lock(mutex_);
  Deliver();
  for (Subscriber& subscriber : subscribers_) {
    if (subscriber.id == id) subscriber.kinds = 0;
  }
  if (!delivering_) StopIfUnused();
}

void Listeners::Close() {
  const std::lock_guard lock(mutex_);
  Deliver();
  for (Subscriber& subscriber : subscribers_) subscriber.kinds = 0;
  if (!delivering_) StopIfUnused();
}

void Listeners::StopIfUnused() {
  subscribers_.remove_if([](const Subscriber& subscriber) { return subscriber.kinds == 0; });
  if (!subscribers_.empty()) return;
  Process::Get().SetListening(false);
  streams_.clear();
  key_events_.clear();
  open_keys_.clear();
}

void Listeners::Deliver() {
  constexpr std::uint64_t kBatch = 1 << 12;
  const std::lock_guard lock(mutex_);
  if (delivering_ || subscribers_.empty() || !converter_) return;
  struct Delivering {
    bool& flag;
    ~Delivering() { flag = false; }
  } const delivering{delivering_ = true};
  for (RingCursor& cursor : Process::Get().TakeListenerCursors())
    streams_.push_back({std::move(cursor)});
  converter_->Advance();
  for (Stream& stream : streams_) {
    std::uint64_t waiting = std::min(stream.cursor.Waiting(), stream.cursor.capacity());
    for (; waiting > 0; waiting -= events_.size()) {
      stream.cursor.Read(std::min(waiting, kBatch), *converter_, events_);
      for (const format::Event& event : events_) Handle(stream, event);
    }
    if (const std::uint64_t dropped = stream.cursor.TakeDrops()) {
      Emit({.kind = OPLINE_EVENT_DROPS,
            .thread = stream.thread,
            .begin_ns = MonotonicNow().count(),
            .count = dropped});
    }
  }
  PairKeys();
  StopIfUnused();
}

void Listeners::Handle(Stream& stream, const format::Event& event) {
  if (stream.arguments.Collect(event)) return;
  const auto& arguments = stream.arguments.Take();
  const auto begin = [&](std::uint32_t kind) {
    if (stream.open.size() == kMaxOpen) stream.open.clear();
    stream.open.push_back({kind, event.id, event.time_ns});
  };
  const auto instant = [&](std::uint32_t kind) {
    Emit({.kind = kind,
          .id = event.id,
          .thread = stream.thread,
          .begin_ns = event.time_ns,
          .address = arguments[0],
          .count = arguments[1]});
  };
  switch (event.kind()) {
    case EventKind::kRunBegin:
      return begin(OPLINE_EVENT_RUN);
    case EventKind::kStepBegin:
      return begin(OPLINE_EVENT_STEP);
    case EventKind::kScopeBegin:
      return begin(OPLINE_EVENT_SCOPE);
    case EventKind::kKernelBegin:
      return begin(OPLINE_EVENT_KERNEL);
    case EventKind::kRunEnd:
      return End(stream, OPLINE_EVENT_RUN, event.id, event.time_ns);
    case EventKind::kStepEnd:
      return End(stream, OPLINE_EVENT_STEP, event.id, event.time_ns);
    case EventKind::kScopeEnd:
      return End(stream, OPLINE_EVENT_SCOPE, event.id, event.time_ns);
    case EventKind::kKernelEnd:
      return End(stream, OPLINE_EVENT_KERNEL, event.id, event.time_ns);
    case EventKind::kStepNext:
      End(stream, OPLINE_EVENT_STEP, std::nullopt, event.time_ns);
      return begin(OPLINE_EVENT_STEP);
    case EventKind::kJob:
      stream.job = {OPLINE_EVENT_KERNEL, event.id, static_cast<std::int64_t>(arguments[1])};
      return;
    case EventKind::kWorker:
      return Emit({.kind = OPLINE_EVENT_KERNEL,
                   .id = stream.job.id,
                   .thread = event.id,
                   .begin_ns = static_cast<std::int64_t>(stream.job.begin_ns + arguments[0]),
                   .duration_ns = static_cast<std::int64_t>(arguments[1])});
    case EventKind::kDeviceKernel:
      if (event.detail() != 0) return;
      return Emit({.kind = OPLINE_EVENT_KERNEL,
                   .id = event.id,
                   .thread = stream.thread,
                   .begin_ns = static_cast<std::int64_t>(arguments[2]),
                   .duration_ns = static_cast<std::int64_t>(arguments[3])});
    case EventKind::kSpanBegin:
    case EventKind::kSpanEnd:
      return key_events_.push_back({event, arguments[0], stream.thread, false});
    case EventKind::kAllocation:
      return instant(OPLINE_EVENT_ALLOCATION);
    case EventKind::kRelease:
      return instant(OPLINE_EVENT_RELEASE);
    case EventKind::kAnnotation:
      return instant(OPLINE_EVENT_ANNOTATION);
    case EventKind::kThread:
      if (std::exchange(stream.thread, event.id) != event.id) stream.open.clear();
      return;
    case EventKind::kResume:
      if (event.detail() != 0) stream.open.clear();
      return;
    case EventKind::kGap:
      return stream.open.clear();
    default:
      return;
  }
}

// Without an id it ends the innermost of that kind within the current run.
void Listeners::End(Stream& stream, std::uint32_t kind, std::optional<opline_id> id,
                    std::int64_t time_ns) {
  const auto found = std::find_if(stream.open.rbegin(), stream.open.rend(), [&](const Open& open) {
    return id ? open.kind == kind && open.id == *id
              : open.kind == kind || open.kind == OPLINE_EVENT_RUN;
  });
  if (found == stream.open.rend() || found->kind != kind) return;
  const Open open = *found;
  stream.open.erase(std::prev(found.base()));
  Emit({.kind = kind,
        .id = open.id,
        .thread = stream.thread,
        .begin_ns = open.begin_ns,
        .duration_ns = time_ns - open.begin_ns});
}

// Rings are read one after another, so an end can be met one delivery before its begin.
void Listeners::PairKeys() {
  std::vector<KeyEvent> events = std::exchange(key_events_, {});
  std::stable_sort(events.begin(), events.end(), [](const KeyEvent& a, const KeyEvent& b) {
    return a.event.time_ns < b.event.time_ns;
  });
  for (const auto& [event, key, thread, waited] : events) {
    if (event.kind() == EventKind::kSpanBegin) {
      if (open_keys_.size() == kMaxOpenKeys) open_keys_.clear();
      open_keys_[key] = {OPLINE_EVENT_SCOPE, event.id, event.time_ns};
    } else if (const auto open = open_keys_.extract(key)) {
      const auto [kind, id, begin_ns] = open.mapped();
      Emit({.kind = kind,
            .id = id,
            .thread = thread,
            .begin_ns = begin_ns,
            .duration_ns = event.time_ns - begin_ns});
    } else if (!waited) {
      key_events_.push_back({event, key, thread, true});
    }
  }
}

void Listeners::Emit(opline_event event) {
  std::optional<std::string> name;
  event.size = sizeof(event);
  // One that a listener adds meanwhile starts with the next event.
  auto subscriber = subscribers_.begin();
  for (std::size_t left = subscribers_.size(); left > 0; --left, ++subscriber) {
    const bool any_id = subscriber->ids.empty() || event.kind == OPLINE_EVENT_DROPS;
    if ((subscriber->kinds & event.kind) == 0 || !(any_id || subscriber->ids.contains(event.id)))
      continue;
    if (!name) name = Process::Get().NameOf(event.id);
    event.name = name->c_str();
    subscriber->listener(&event, subscriber->user);
  }
}

}  // namespace opline::recorder
