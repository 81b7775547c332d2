#include "recorder/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

namespace opline::recorder {
namespace {

std::size_t RingBytes(std::uint64_t records) {
  return sizeof(RingHeader) + records * sizeof(Record);
}

}  // namespace

Result<Ring> Ring::Create(std::uint64_t records, ClockKind clock, UniqueFd& fd) {
  fd = UniqueFd(memfd_create("opline-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Reserved and sealed, the memory cannot fail either side later with SIGBUS.
  if (!fd ||
      TEMP_FAILURE_RETRY(fallocate(fd.get(), 0, 0, static_cast<off_t>(RingBytes(records)))) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return Error{"cannot allocate shared memory: " + ErrnoText(errno)};
  }
  OPLINE_LET(ring, Map(fd.get(), records));
  ring.header().layout = kRingLayout;
  ring.header().clock = clock;
  return std::move(ring);
}

Result<Ring> Ring::Open(int fd) {
  const Error foreign{"its libopline does not match this opline"};
  struct stat info {};
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(fd, &info) != 0) return foreign;
  const auto size = static_cast<std::size_t>(info.st_size);
  const std::uint64_t records = (size - sizeof(RingHeader)) / sizeof(Record);
  if (!std::has_single_bit(records) || records > kMaxRingRecords) return foreign;
  OPLINE_LET(ring, Map(fd, records));
  if (ring.header().layout != kRingLayout) return foreign;
  return std::move(ring);
}

Result<Ring> Ring::Map(int fd, std::uint64_t records) {
  // Populated now, so that no page fault lands inside a step.
  void* data =
      mmap(nullptr, RingBytes(records), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
  if (data == MAP_FAILED) return Error{"cannot map shared memory: " + ErrnoText(errno)};
  Ring ring;
  ring.memory_ = Mapping(data, RingBytes(records));
  ring.capacity_ = records;
  return ring;
}

void RingWriter::Attach(const Ring& ring) {
  header_ = &ring.header();
  records_ = ring.records();
  mask_ = ring.capacity() - 1;
  clock_ = header_->clock;
  head_ = limit_ = header_->head.load(std::memory_order_relaxed);
  dropping_ = false;
}

bool RingWriter::FindRoomOrCountDrop() {
  const std::uint64_t capacity = mask_ + 1;
  const std::uint64_t free = capacity - (head_ - header_->tail.load(std::memory_order_acquire));
  // One slot stays spare for the mark of a gap. After a gap, writing resumes only with room for a
  // good stretch, since a few events between two gaps are of no use.
  if (free > (dropping_ ? capacity / 4 : 1)) {
    limit_ = head_ + free - 1;
    dropping_ = false;
    return true;
  }
  if (!dropping_ && free > 0) Write(format::Tag(format::EventKind::kGap), 0);
  dropping_ = true;
  header_->dropped.store(header_->dropped.load(std::memory_order_relaxed) + 1,
                         std::memory_order_relaxed);
  return false;
}

}  // namespace opline::recorder
