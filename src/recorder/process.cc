#include "recorder/process.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/proto.h"
#include "base/strings.h"
#include "format/container.h"
#include "recorder/guarded.h"

namespace opline::recorder {
namespace {

// Ids from names have this bit, and those from the generator lack it.
constexpr std::uint32_t kNameBit = 1U << 31;

struct Lock : InsideRecorder, std::unique_lock<std::mutex> {
  explicit Lock(std::mutex& mutex) : unique_lock(mutex) {}
};

}  // namespace

void Leak(std::shared_ptr<void> object) {
  struct Node {
    std::shared_ptr<void> object;
    Node* next;
  };
  static std::atomic<Node*> list = nullptr;
  auto* node = new Node{std::move(object), nullptr};
  node->next = list.exchange(node);
}

Process& Process::Get() {
  // Never destroyed: other threads may still record while the program exits.
  static auto* const process = new Process();
  return *process;
}

std::uint32_t Process::NewId() {
  return next_id_.fetch_add(1, std::memory_order_relaxed) % (kNameBit - 1) + 1;
}

std::uint32_t Process::NameId(const std::string& text) {
  Lock lock(mutex_);
  for (std::uint32_t id = format::Checksum(text) | kNameBit;; id = (id + 1) | kNameBit) {
    const auto [entry, is_new] = names_.try_emplace(id, text);
    if (is_new) DescribeLocked(descriptions_, {.names = {{id, text}}});
    if (entry->second == text) return id;
  }
}

void Process::Describe(const format::Descriptions& descriptions, std::uint32_t id,
                       const std::string& name) {
  Lock lock(mutex_);
  if (id != 0) names_[id] = name;
  DescribeLocked(descriptions_, descriptions);
}

std::string Process::NameOf(std::uint32_t id) {
  Lock lock(mutex_);
  const auto found = names_.find(id);
  return found == names_.end() ? "" : found->second;
}

void Process::DescribeRecording(const format::Descriptions& descriptions) {
  Lock lock(mutex_);
  if (settings_) DescribeLocked(recording_descriptions_, descriptions);
}

void Process::DescribeLocked(std::vector<std::string>& log,
                             const format::Descriptions& descriptions) {
  log.push_back(proto::Encode(descriptions));
  if (sink_ && !sink_->AddDescriptions(log.back())) GiveUp({});
}

void Process::Report(std::vector<format::Event> events) {
  Lock lock(mutex_);
  if (paused_) return;
  OpenSinkIfDue();
  const format::EventBlock block{.stream = format::kReportedStream,
                                 .sequence = reported_blocks_++,
                                 .events = std::move(events)};
  if (sink_ && !sink_->AddEvents(format::EncodeEvents(block))) GiveUp({});
}

Status Process::Start(const Settings& settings, bool from_environment) {
  Lock lock(mutex_);
  if (settings_) return Error{"a recording is already in progress"};
  settings_ = settings;
  forked_ = false;
  reported_blocks_ = 0;
  recording_descriptions_.clear();
  // The program may change its directory before the file is opened.
  std::error_code ignored;
  if (!settings.output.empty())
    settings_->output = std::filesystem::absolute(settings.output, ignored);
  if (!from_environment) {
    if (Status opened = OpenSink(); !opened) {
      settings_.reset();
      sink_.reset();
      return opened;
    }
  }
  Publish(!from_environment);
  return {};
}

Status Process::OpenSink() {
  const Settings& settings = settings_.value();
  if (settings.armnn != 0) {
    sink_ = ConnectToArmNnServer();
  } else {
    OPLINE_LET(sink, settings.collector.empty() ? OpenFileSink(settings, forked_)
                                                : ConnectToCollector(settings.collector));
    sink_ = sink;
  }
  for (const auto* log : {&descriptions_, &recording_descriptions_}) {
    for (const std::string& encoded : *log) sink_->AddDescriptions(encoded);
  }
  // A collector is there from the start, so no ring is older than it.
  for (const auto& ring : rings_) sink_->AddRing(ring, -1);
  return {};
}

void Process::OpenSinkIfDue() {
  if (!settings_ || sink_) return;
  if (const Status opened = OpenSink(); !opened) GiveUp(opened.error());
}

void Process::ReachCollector() {
  Lock lock(mutex_);
  if (settings_ && !settings_->collector.empty()) OpenSinkIfDue();
}

void Process::ReachArmNnServer() {
  Lock lock(mutex_);
  if (settings_ && settings_->armnn != 0) OpenSinkIfDue();
}

void Process::GiveUp(const Error& error) {
  // Whoever set OPLINE_OUTPUT has no other way to hear of it.
  if (settings_ && settings_->collector.empty())
    std::fprintf(stderr, "opline: %s\n", error.what.c_str());
  // A collector that has gone would leave the rings full for good.
  for (const auto& ring : rings_) {
    ring->header().tails[static_cast<std::size_t>(RingReader::kRecording)] = RingHeader::kNoReader;
  }
  settings_.reset();
  sink_.reset();
  Publish();
}

Status Process::Stop() {
  Lock lock(mutex_);
  const std::shared_ptr<Sink> sink = std::exchange(sink_, nullptr);
  settings_.reset();
  Publish();
  // The collector may not have read everything yet, so later recordings get other rings.
  if (sink && sink->is_another_process()) {
    for (auto& ring : std::exchange(rings_, {})) Leak(std::move(ring));
    idle_rings_.clear();
    ++thread_settings_.ring_generation;
  }
  lock.unlock();
  return sink ? sink->Close() : Status();
}

void Process::Flush() {
  Lock lock(mutex_);
  const std::shared_ptr<Sink> sink = sink_;
  lock.unlock();
  if (sink) sink->Flush();
}

std::optional<Settings> Process::settings() {
  Lock lock(mutex_);
  return settings_;
}

bool Process::has_recorded() {
  Lock lock(mutex_);
  return sink_ != nullptr;
}

void Process::SetInstruments(std::shared_ptr<const Instruments> instruments) {
  Lock lock(mutex_);
  thread_settings_.instruments = std::move(instruments);
  Publish(thread_settings_.switched_late);
}

void Process::SetPaused(bool paused) {
  Lock lock(mutex_);
  if (std::exchange(paused_, paused) != paused) Publish();
}

void Process::SetListening(bool listening) {
  Lock lock(mutex_);
  if (std::exchange(listening_, listening) == listening) return;
  listener_cursors_.clear();
  for (const auto& ring : rings_) {
    if (listening) listener_cursors_.emplace_back(ring, RingReader::kListeners);
  }
  Publish(thread_settings_.switched_late || thread_settings_.epoch == 0);
}

std::vector<RingCursor> Process::TakeListenerCursors() {
  Lock lock(mutex_);
  return std::exchange(listener_cursors_, {});
}

void Process::AddEpochCopy(std::uint32_t* epoch) {
  Lock lock(mutex_);
  epoch_copies_.push_back(epoch);
  std::atomic_ref(*epoch).store(thread_settings_.epoch);
}

void Process::Publish(bool late) {
  const bool on = (settings_ || listening_) && !paused_;
  if (!on && thread_settings_.epoch != 0) ++thread_settings_.pauses;
  if (++last_epoch_ == 0) ++last_epoch_;
  thread_settings_.epoch = on ? last_epoch_ : 0;
  thread_settings_.switched_late = late;
  thread_settings_.sample_every = settings_ ? settings_->sample_every : 0;
  for (std::uint32_t* copy : epoch_copies_) std::atomic_ref(*copy).store(thread_settings_.epoch);
}

ThreadSettings Process::thread_settings() {
  Lock lock(mutex_);
  OpenSinkIfDue();
  return thread_settings_;
}

// The first threads run the model. A large pool's workers record far less each.
std::uint64_t Process::NextRingSize() const {
  const char* given = secure_getenv("OPLINE_RING_EVENTS");
  if (const auto wanted = ParseNumber<std::uint64_t>(given != nullptr ? given : "")) {
    return std::bit_ceil(std::clamp(*wanted, kMinRingRecords, kMaxRingRecords));
  }
  if (rings_.size() < 8) return kDefaultRingRecords * (rings_.size() < 2 ? 2 : 1);
  return kDefaultRingRecords / (rings_.size() < 32 ? 4 : 32);
}

Ring* Process::TakeRing() {
  Lock lock(mutex_);
  // A ring outlives its thread and serves the next, so short-lived threads cost no memory.
  if (!idle_rings_.empty()) {
    Ring* ring = idle_rings_.back();
    idle_rings_.pop_back();
    return ring;
  }
  UniqueFd fd;
  auto ring = Ring::Create(NextRingSize(), ChooseClock(),
                           sink_ && sink_->is_another_process() ? &fd : nullptr);
  if (!ring) {
    DescribeLocked(recording_descriptions_,
                   {.warnings = {{0, "a thread was not recorded: " + ring.error().what, true}}});
    return nullptr;
  }
  rings_.push_back(*ring);
  if (listening_) listener_cursors_.emplace_back(*ring, RingReader::kListeners);
  if (sink_ && !sink_->AddRing(*ring, fd.get())) GiveUp({});
  return ring->get();
}

void Process::ReturnRing(Ring* ring) {
  Lock lock(mutex_);
  const auto same = [&](const auto& held) { return held.get() == ring; };
  if (std::any_of(rings_.begin(), rings_.end(), same)) idle_rings_.push_back(ring);
}

// The child must not touch its parent's rings. It makes a recording of its own if it records.
void Process::UnlockAfterFork(bool in_child) {
  const InsideRecorder inside;
  if (in_child) {
    if (sink_) sink_->Abandon();
    Leak(std::exchange(sink_, nullptr));
    Leak(std::make_shared<std::vector<RingCursor>>(std::exchange(listener_cursors_, {})));
    idle_rings_.clear();
    rings_.clear();
    ++thread_settings_.ring_generation;
    listening_ = false;
    forked_ = true;
    reported_blocks_ = 0;
    Publish();
  }
  mutex_.unlock();
}

}  // namespace opline::recorder
