#include "recorder/ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/linux.h"
#include "recorder/sealed_memory.h"

namespace opline::recorder {
namespace {

std::size_t RingBytes(std::uint64_t records) {
  return sizeof(RingHeader) + records * sizeof(Record);
}

}  // namespace

Result<std::shared_ptr<Ring>> Ring::Create(std::uint64_t records, ClockKind clock, UniqueFd* fd) {
  if (fd != nullptr) {
    OPLINE_LET(memory, CreateSealedMemory("opline-ring", RingBytes(records)));
    *fd = std::move(memory);
  }
  OPLINE_LET(ring, Map(fd != nullptr ? fd->get() : -1, records));
  RingHeader& header = ring->header();
  header.layout = kRingLayout;
  header.clock = clock;
  for (auto& tail : header.tails) tail = RingHeader::kNoReader;
  if (fd != nullptr) header.tails[static_cast<std::size_t>(RingReader::kRecording)] = 0;
  return ring;
}

Result<std::shared_ptr<Ring>> Ring::Open(int fd) {
  const Error foreign{kForeignLibrary};
  OPLINE_LET(size, SizeOfSealedMemory(fd));
  const std::uint64_t records = (size - sizeof(RingHeader)) / sizeof(Record);
  if (!std::has_single_bit(records) || records > kMaxRingRecords) return foreign;
  OPLINE_LET(ring, Map(fd, records));
  const ClockKind clock = ring->header().clock;
  if (ring->header().layout != kRingLayout ||
      (clock != ClockKind::kMonotonic && clock != ClockKind::kCpuCounter)) {
    return foreign;
  }
  return ring;
}

Result<std::shared_ptr<Ring>> Ring::Map(int fd, std::uint64_t records) {
  // Populated now, and shared so that a fork does not copy it: no page fault lands inside a step.
  const int flags = MAP_SHARED | MAP_POPULATE | (fd < 0 ? MAP_ANONYMOUS : 0);
  void* data = mmap(nullptr, RingBytes(records), PROT_READ | PROT_WRITE, flags, fd, 0);
  if (data == MAP_FAILED) return Error{"cannot map shared memory: " + ErrnoText(errno)};
  auto ring = std::make_shared<Ring>();
  ring->memory_ = Mapping(data, RingBytes(records));
  ring->capacity_ = records;
  return ring;
}

void RingWriter::Attach(const Ring& ring) {
  header_ = &ring.header();
  header_->thread.store(ThreadId(), std::memory_order_relaxed);
  clock_ = header_->clock;
  dropping_ = false;
  const std::uint64_t head = std::atomic_ref(header_->head).load();
  writer_ = {head, head, ring.capacity() - 1, ring.records(), &header_->head, 0};
}

bool RingWriter::FindRoom(std::uint64_t records) {
  const std::uint64_t capacity = writer_.mask + 1;
  // Ordered against a reader that is just joining: it sees this head, or we see its tail.
  std::atomic_ref(header_->head).store(writer_.head);
  std::uint64_t tail = writer_.head;
  for (const auto& position : header_->tails) tail = std::min(tail, position.load());
  const std::uint64_t free = capacity - std::min(writer_.head - tail, capacity);
  // One slot stays spare for the mark of a gap. After a gap, writing resumes only with room for a
  // good stretch, since a few events between two gaps are of no use.
  if (free > (dropping_ ? capacity / 4 : records)) {
    writer_.limit = writer_.head + free - 1;
    dropping_ = false;
    return true;
  }
  if (!dropping_ && free > 0) {
    opline_internal_write(&writer_, ReadClock(clock_), format::Tag(format::EventKind::kGap), 0);
  }
  writer_.limit = 0;
  dropping_ = true;
  header_->dropped.store(header_->dropped.load(std::memory_order_relaxed) + 1,
                         std::memory_order_relaxed);
  return false;
}

RingCursor::RingCursor(std::shared_ptr<Ring> ring, RingReader reader)
    : ring_(std::move(ring)),
      shared_tail_(&ring_->header().tails[static_cast<std::size_t>(reader)]),
      clock_(ring_->header().clock),
      tail_(*shared_tail_) {
  if (tail_ != RingHeader::kNoReader) return;
  const std::atomic_ref head(ring_->header().head);
  *shared_tail_ = head.load();
  *shared_tail_ = tail_ = head.load();
  dropped_ = ring_->header().dropped;
}

RingCursor::~RingCursor() {
  if (ring_) *shared_tail_ = RingHeader::kNoReader;
}

std::uint64_t RingCursor::Waiting() const {
  return std::atomic_ref(ring_->header().head).load(std::memory_order_acquire) - tail_;
}

void RingCursor::Read(std::uint64_t count, const TickConverter& converter,
                      std::vector<format::Event>& events) {
  events.resize(count);
  const Record* records = ring_->records();
  const std::uint64_t mask = ring_->capacity() - 1;
  // Local copies, which the stores to `events` cannot alias.
  const TickConverter line = converter;
  const bool is_counter = clock_ == ClockKind::kCpuCounter;
  std::uint64_t position = tail_;
  std::int64_t latest = latest_ns_;
  for (format::Event& event : events) {
    const Record record = records[position++ & mask];
    auto value = static_cast<std::int64_t>(record.ticks);
    if (record.tag != format::Tag(format::EventKind::kArgument)) {
      // The counter is read without a fence, so neighbours can swap by a few ticks.
      value = latest =
          std::clamp(is_counter ? line.ToNanos(record.ticks) : value, latest, kMaxTimeNs - 1);
    }
    event = {value, record.id, record.tag};
  }
  tail_ = position;
  latest_ns_ = latest;
  shared_tail_->store(tail_, std::memory_order_release);
}

std::uint64_t RingCursor::TakeDrops() {
  const std::uint64_t total = ring_->header().dropped.load(std::memory_order_relaxed);
  return total - std::exchange(dropped_, total);
}

}  // namespace opline::recorder
