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
#include "recorder/notice_board.h"
#include "recorder/transport.h"

namespace opline::recorder {
namespace {

// Ids from names have this bit, and those from the generator lack it.
constexpr std::uint32_t kNameBit = 1U << 31;

struct Lock : InsideRecorder, HoldingTheLock, std::unique_lock<std::mutex> {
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
    const std::string* known = descriptions_.FindName(id);
    if (known == nullptr) {
      descriptions_.SetName(0, id, text);
      DescribeLocked(0, {.names = {{id, text}}});
    }
    if (known == nullptr || *known == text) return id;
  }
}

std::uint32_t Process::InputsId(format::InputsInfo inputs) {
  const std::size_t hash = std::hash<std::string>()(proto::Encode(inputs));
  Lock lock(mutex_);
  std::uint32_t& id = inputs_by_hash_[hash];
  if (id != 0) return id;
  inputs.id = id = NewId();
  DescribeLocked(0, {.inputs = {std::move(inputs)}});
  return id;
}

void Process::AddModel(const format::ModelInfo& model) {
  Lock lock(mutex_);
  descriptions_.AddModel(model.id);
  descriptions_.SetName(model.id, model.id, model.name);
  DescribeLocked(model.id, {.models = {model}});
}

void Process::RemoveModel(std::uint32_t model) {
  Lock lock(mutex_);
  if (descriptions_.RemoveModel(model) && sink_) sink_->RemoveModel(model);
}

void Process::Describe(std::uint32_t model, const format::Descriptions& descriptions,
                       std::uint32_t id, const std::string& name) {
  Lock lock(mutex_);
  if (id != 0) descriptions_.SetName(model, id, name);
  DescribeLocked(model, descriptions);
}

std::uint32_t Process::ModelOf(std::uint32_t id) {
  Lock lock(mutex_);
  return descriptions_.ModelOf(id);
}

std::string Process::NameOf(std::uint32_t id) {
  Lock lock(mutex_);
  const std::string* name = descriptions_.FindName(id);
  return name == nullptr ? "" : *name;
}

void Process::DescribeRecording(const format::Descriptions& descriptions) {
  Lock lock(mutex_);
  if (settings_) DescribeRecordingLocked(descriptions);
}

void Process::DescribeLocked(std::uint32_t model, const format::Descriptions& descriptions) {
  const std::string encoded = proto::Encode(descriptions);
  descriptions_.Append(model, encoded);
  if (sink_) Check(sink_->AddDescriptions(model, encoded));
}

void Process::DescribeRecordingLocked(const format::Descriptions& descriptions) {
  const std::string encoded = proto::Encode(descriptions);
  recording_descriptions_ += encoded;
  if (sink_) Check(sink_->AddDescriptions(0, encoded));
}

void Process::Report(std::vector<format::Event> events) {
  Lock lock(mutex_);
  if (paused_) return;
  OpenSinkIfDue();
  const format::EventBlock block{.stream = format::kReportedStream,
                                 .sequence = reported_blocks_++,
                                 .events = std::move(events)};
  if (sink_) Check(sink_->AddEvents(format::EncodeEvents(block)));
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
  if (settings.uses_server) {
    sink_ = kServerSink.connect();
  } else if (!settings.collector.empty()) {
    sink_ = ConnectToCollector(settings);
  } else {
    OPLINE_LET(sink, OpenFileSink(settings, forked_));
    sink_ = sink;
  }
  const format::ProcessInfo self{static_cast<std::uint32_t>(getpid()), family_};
  Status sent = sink_->AddDescriptions(
      0, proto::Encode(format::Descriptions{.process = self}) + recording_descriptions_);
  descriptions_.ForEach([&](std::uint32_t model, const std::string& encoded) {
    if (sent) sent = sink_->AddDescriptions(model, encoded);
  });
  OPLINE_TRY(sent);
  // A collector is there from the start, so no ring is older than it.
  for (const auto& ring : rings_) OPLINE_TRY(sink_->AddRing(ring, -1));
  return {};
}

void Process::OpenSinkIfDue() {
  if (settings_ && !sink_) Check(OpenSink());
}

void Process::ReachCollector() {
  Lock lock(mutex_);
  if (settings_ && !settings_->collector.empty()) OpenSinkIfDue();
}

void Process::ReachServer() {
  Lock lock(mutex_);
  if (settings_ && settings_->uses_server) OpenSinkIfDue();
}

void Process::Check(const Status& status) {
  if (status) return;
  const Error& error = status.error();
  if (settings_ && settings_->collector.empty()) {
    // Whoever set OPLINE_OUTPUT has no other way to hear of it.
    std::fprintf(stderr, "opline: %s%s%s\n", error.what.c_str(), error.hint.empty() ? "" : ": ",
                 error.hint.c_str());
  } else if (settings_) {
    LeaveNotice(CollectorAddress::From(*settings_), error.what);
    RetireRings();
  }
  settings_.reset();
  sink_.reset();
  Publish();
}

// The collector may not have read everything yet, so whatever records from now on gets other rings.
void Process::RetireRings() {
  for (auto& ring : std::exchange(rings_, {})) Leak(std::move(ring));
  idle_rings_.clear();
  ++thread_settings_.ring_generation;
}

Status Process::Stop() {
  std::shared_ptr<Sink> sink;
  {
    Lock lock(mutex_);
    sink = std::exchange(sink_, nullptr);
    settings_.reset();
    Publish();
    if (sink && sink->is_another_process()) RetireRings();
  }
  return sink ? sink->Close() : Status();
}

void Process::Flush() {
  std::shared_ptr<Sink> sink;
  {
    Lock lock(mutex_);
    sink = sink_;
  }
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
    DescribeRecordingLocked(
        {.warnings = {{0, "a thread was not recorded: " + ring.error().what, true}}});
    return nullptr;
  }
  rings_.push_back(*ring);
  if (listening_) listener_cursors_.emplace_back(*ring, RingReader::kListeners);
  if (sink_) Check(sink_->AddRing(*ring, fd.get()));
  return ring->get();
}

void Process::ReturnRing(Ring* ring) {
  Lock lock(mutex_);
  const auto same = [&](const auto& held) { return held.get() == ring; };
  if (std::any_of(rings_.begin(), rings_.end(), same)) idle_rings_.push_back(ring);
}

void Process::PrepareRing() {
  ReachCollector();
  // A file of its own is opened by the first event, as this process may only fork those that run.
  if (const Lock lock(mutex_); !sink_ || !rings_.empty() || paused_) return;
  if (Ring* ring = TakeRing()) ReturnRing(ring);
}

// A signal handler may fork on the thread that holds the lock. Its child can only exec or exit.
void Process::LockForFork() {
  if (!HoldingTheLock::now()) mutex_.lock();
}

// The child must not touch its parent's rings. It makes a recording of its own if it records.
void Process::UnlockAfterFork(bool in_child) {
  if (HoldingTheLock::now()) return;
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
