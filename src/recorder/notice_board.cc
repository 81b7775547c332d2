#include "recorder/notice_board.h"

#include <sys/shm.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

namespace opline::recorder {
namespace {

using NoticeText = std::array<char, 248>;

struct Notices {
  NoticeText key;
  std::atomic<std::uint32_t> count;
  std::array<NoticeText, 256> causes;
};

std::string_view TextOf(const NoticeText& text) {
  return {text.data(), strnlen(text.data(), text.size())};
}

Notices* AttachBoard(int id) {
  shmid_ds info{};
  if (id < 0 || shmctl(id, IPC_STAT, &info) != 0 || info.shm_segsz != sizeof(Notices))
    return nullptr;
  void* memory = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(memory) == -1 ? nullptr : static_cast<Notices*>(memory);
}

}  // namespace

void LeaveNotice(const CollectorAddress& address, const std::string& cause) {
  Notices* notices = AttachBoard(address.notice_board);
  if (notices == nullptr) return;
  // In another namespace, or after the collector's end, the id may be someone else's.
  if (TextOf(notices->key) == address.key) {
    const std::uint32_t place = notices->count++;
    if (place < notices->causes.size())
      cause.copy(notices->causes[place].data(), sizeof(NoticeText));
  }
  shmdt(notices);
}

NoticeBoard::NoticeBoard(const std::string& key)
    : id_(shmget(IPC_PRIVATE, sizeof(Notices), IPC_CREAT | 0600)), memory_(AttachBoard(id_)) {
  // Linux lets others attach a segment that is marked for removal.
  if (id_ >= 0) shmctl(id_, IPC_RMID, nullptr);
  if (memory_ == nullptr) id_ = -1;
  if (memory_ != nullptr) key.copy(static_cast<Notices*>(memory_)->key.data(), sizeof(NoticeText));
}

NoticeBoard::~NoticeBoard() {
  if (memory_ != nullptr) shmdt(memory_);
}

std::map<std::string, std::size_t> NoticeBoard::Read() const {
  std::map<std::string, std::size_t> counts;
  const auto* notices = static_cast<const Notices*>(memory_);
  if (notices == nullptr) return counts;
  const std::size_t all = notices->count;
  const std::size_t kept = std::min(all, notices->causes.size());
  for (std::size_t i = 0; i < kept; ++i) ++counts[std::string(TextOf(notices->causes[i]))];
  if (all > kept) counts["there was no room to note the cause"] = all - kept;
  return counts;
}

}  // namespace opline::recorder
