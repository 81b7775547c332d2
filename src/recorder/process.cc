#include "recorder/process.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/message_socket.h"
#include "base/proto.h"
#include "base/strings.h"
#include "recorder/transport.h"

namespace opline::recorder {

std::atomic<bool> g_may_record = true;
constinit thread_local RingWriter g_thread_writer;

Process& Process::Get() {
  // Never destroyed: other threads may still record while the program exits.
  static auto* const process = new Process();
  return *process;
}

Process::Process() {
  const char* address = secure_getenv(kCollectorVariable);
  const auto on_thread_exit = [](void* ring) { Get().DetachThread(static_cast<Ring*>(ring)); };
  if (address == nullptr || pthread_key_create(&thread_exit_key_, on_thread_exit) != 0) {
    g_may_record = false;
    return;
  }
  address_ = address;
  const char* events = secure_getenv("OPLINE_RING_EVENTS");
  if (const auto wanted = ParseNumber<std::uint64_t>(events != nullptr ? events : "")) {
    ring_records_ = std::bit_ceil(std::clamp(*wanted, kMinRingRecords, kMaxRingRecords));
  }
  pthread_atfork([] { Get().mutex_.lock(); }, [] { Get().mutex_.unlock(); },
                 [] { Get().ResetInForkedChild(); });
}

std::uint32_t Process::PhaseId(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto [phase, is_new] = phases_.emplace(name, phases_.size() + 1);
  if (is_new) DescribeLocked({.phases = {{phase->second, name}}});
  return phase->second;
}

void Process::Describe(const format::Descriptions& descriptions) {
  const std::lock_guard lock(mutex_);
  DescribeLocked(descriptions);
}

void Process::DescribeLocked(const format::Descriptions& descriptions) {
  if (!g_may_record) return;
  descriptions_.push_back(proto::Encode(descriptions));
  if (socket_) Send(kDescriptionsMessage, descriptions_.back());
}

void Process::Report(std::vector<format::Event> events) {
  const std::lock_guard lock(mutex_);
  if (!Connect()) return;
  Send(kEventsMessage, format::EncodeEvents({.stream = format::kReportedStream,
                                             .sequence = reported_blocks_++,
                                             .events = std::move(events)}));
}

bool Process::AttachThread() {
  const std::lock_guard lock(mutex_);
  Ring* ring = Connect() ? TakeRing() : nullptr;
  if (ring == nullptr) return false;
  pthread_setspecific(thread_exit_key_, ring);
  g_thread_writer.Attach(*ring);
  if (g_thread_writer.FindRoomOrCountDrop()) {
    g_thread_writer.Write(format::Tag(format::EventKind::kThread),
                          static_cast<std::uint32_t>(gettid()));
  }
  return true;
}

bool Process::Connect() {
  if (socket_ || !g_may_record) return g_may_record;
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const AbstractAddress address(address_);
  struct stat info {};
  if (!fd || TEMP_FAILURE_RETRY(connect(fd.get(), address.get(), address.size)) != 0 ||
      PeerOfSameUser(fd.get()) < 0 || fstat(fd.get(), &info) != 0) {
    g_may_record = false;
    return false;
  }
  socket_ = std::move(fd);
  socket_inode_ = info.st_ino;
  return std::all_of(descriptions_.begin(), descriptions_.end(),
                     [&](const std::string& bytes) { return Send(kDescriptionsMessage, bytes); });
}

// A program that closes all descriptors may have opened something else under our number.
bool Process::OwnsSocket() const {
  struct stat info {};
  return fstat(socket_.get(), &info) == 0 && S_ISSOCK(info.st_mode) && info.st_ino == socket_inode_;
}

bool Process::Send(char type, std::string_view payload, int fd) {
  if (OwnsSocket() && SendMessage(socket_.get(), type, payload, fd)) return true;
  g_may_record = false;
  return false;
}

Ring* Process::TakeRing() {
  // A ring outlives its thread and serves the next, so short-lived threads cost no memory.
  if (!idle_rings_.empty()) {
    Ring* ring = idle_rings_.back();
    idle_rings_.pop_back();
    return ring;
  }
  UniqueFd fd;
  Result<Ring> ring = Ring::Create(ring_records_, ChooseClock(), fd);
  if (!ring) {
    DescribeLocked({.warnings = {{0, "recording stopped early: " + ring.error().what, true}}});
    g_may_record = false;
    return nullptr;
  }
  if (!Send(kRingMessage, {}, fd.get())) return nullptr;
  return &rings_.emplace_back(std::move(*ring));
}

void Process::DetachThread(Ring* ring) {
  g_thread_writer = RingWriter();
  const std::lock_guard lock(mutex_);
  idle_rings_.push_back(ring);
}

// The child must not write to its parent's rings. It becomes a source of its own if it records.
void Process::ResetInForkedChild() {
  g_thread_writer = RingWriter();
  pthread_setspecific(thread_exit_key_, nullptr);
  if (!OwnsSocket()) socket_.Release();
  socket_ = UniqueFd();
  idle_rings_.clear();
  rings_.clear();
  reported_blocks_ = 0;
  mutex_.unlock();
}

}  // namespace opline::recorder
