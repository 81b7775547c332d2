#include "base/spill_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace opline {
namespace {

thread_local bool g_has_fallen_back = false;

UniqueFd CreateNamelessFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "opline-XXXXXX";
  UniqueFd fd(error ? -1 : mkostemp(path.data(), O_CLOEXEC));
  if (fd) unlink(path.c_str());
  return fd;
}

// With its blocks allocated, as a write to a mapping on a full disk would end the process.
bool Allocate(int fd, std::size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur &&
         posix_fallocate(fd, 0, static_cast<off_t>(size)) == 0;
}

}  // namespace

void SpillBuffer::File::Enter(std::size_t offset, std::size_t capacity) {
  const std::size_t left = Slot(offset).exchange(offset / kRegionBytes, std::memory_order_relaxed);
  // With a page that is read, the kernel maps in others around it, as far as one page table
  // reaches.
  constexpr std::size_t kPageTableBytes = 2 << 20;
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(mapping.data()) % kPageTableBytes;
  const auto round_down = [&](std::size_t place) {
    return std::max((place + skew) / kPageTableBytes * kPageTableBytes, skew) - skew;
  };
  const std::size_t begin = round_down(left * kRegionBytes);
  const std::size_t end =
      std::min(round_down((left + 1) * kRegionBytes + kPageTableBytes - 1), capacity);
  madvise(static_cast<char*>(mapping.data()) + begin, end - begin, MADV_DONTNEED);
}

bool SpillBuffer::GrowFile(std::size_t capacity) {
  UniqueFd created = file_ ? UniqueFd() : CreateNamelessFile();
  const int fd = file_ ? file_->fd.get() : created.get();
  if (fd < 0 || !Allocate(fd, capacity)) return false;
  if (!file_ && !WriteAll(fd, {data_, capacity_})) return false;
  void* const data = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) return false;
  madvise(data, capacity, MADV_NOHUGEPAGE);
  if (!file_) {
    file_ = std::make_unique<File>();
    file_->fd = std::move(created);
  }
  file_->mapping = Mapping(data, capacity);
  data_ = static_cast<char*>(data);
  memory_ = std::vector<char>();
  return true;
}

bool SpillBuffer::TakeFallback() { return std::exchange(g_has_fallen_back, false); }

void SpillBuffer::Reserve(std::size_t size) {
  std::size_t capacity = std::max(size, capacity_ + capacity_ / 2);
  if (capacity > kRegions * kRegionBytes) {
    capacity += kRegionBytes - capacity % kRegionBytes;
    if (GrowFile(capacity)) {
      capacity_ = capacity;
      return;
    }
    g_has_fallen_back = true;
  }
  if (file_) memory_.assign(data_, data_ + capacity_);
  file_.reset();
  memory_.resize(capacity);
  data_ = memory_.data();
  capacity_ = capacity;
}

}  // namespace opline
