#include "recorder/mailbox.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "recorder/sealed_memory.h"

namespace opline::recorder {

Result<Mailbox> Mailbox::Create(std::size_t payload_bytes, UniqueFd& fd) {
  constexpr std::size_t kUsualBytes = 1 << 20;
  constexpr std::size_t kFewestBytes = 1 << 12;
  const std::size_t size = std::max({std::min(kUsualBytes, LargestSealedMemory()), kFewestBytes,
                                     sizeof(Header) + sizeof(Envelope) + payload_bytes});
  OPLINE_LET(memory, CreateSealedMemory("opline-mailbox", size));
  fd = std::move(memory);
  return Map(fd.get(), size);
}

Result<Mailbox> Mailbox::Open(int fd) {
  OPLINE_LET(size, SizeOfSealedMemory(fd));
  if (size < sizeof(Header) + sizeof(Envelope)) return Error{kForeignLibrary};
  return Map(fd, size);
}

Result<Mailbox> Mailbox::Map(int fd, std::size_t size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) return Error{"cannot map shared memory: " + ErrnoText(errno)};
  Mailbox mailbox;
  mailbox.memory_ = Mapping(data, size);
  return mailbox;
}

void Mailbox::CopyIn(const void* from, std::size_t size) {
  const std::size_t offset = std::exchange(position_, position_ + size) % capacity();
  const std::size_t first = std::min(size, capacity() - offset);
  std::copy_n(static_cast<const char*>(from), first, bytes() + offset);
  std::copy_n(static_cast<const char*>(from) + first, size - first, bytes());
}

void Mailbox::CopyOut(void* to, std::size_t size) {
  const std::size_t offset = std::exchange(position_, position_ + size) % capacity();
  const std::size_t first = std::min(size, capacity() - offset);
  std::copy_n(bytes() + offset, first, static_cast<char*>(to));
  std::copy_n(bytes(), size - first, static_cast<char*>(to) + first);
}

bool Mailbox::Post(LetterKind kind, std::uint32_t model, std::string_view payload) {
  const Envelope envelope{kind, model, payload.size()};
  const std::uint64_t waiting = position_ - header().tail;
  if (waiting > capacity() || sizeof(envelope) + payload.size() > capacity() - waiting)
    return false;
  CopyIn(&envelope, sizeof(envelope));
  CopyIn(payload.data(), payload.size());
  header().head = position_;
  return true;
}

void Mailbox::CountDrop(LetterKind kind) {
  if (kind == LetterKind::kEvents) ++header().dropped_runs;
  if (kind == LetterKind::kDescriptions) ++header().dropped_descriptions;
}

std::optional<Letter> Mailbox::Take() {
  const std::uint64_t waiting = header().head - position_;
  if (waiting == 0 || is_broken_) return std::nullopt;
  Envelope envelope{};
  CopyOut(&envelope, sizeof(envelope));
  is_broken_ = waiting > capacity() || waiting < sizeof(envelope) ||
               envelope.size > waiting - sizeof(envelope);
  if (is_broken_) return std::nullopt;
  Letter letter{envelope.kind, envelope.model, std::string(envelope.size, '\0')};
  CopyOut(letter.payload.data(), letter.payload.size());
  header().tail = position_;
  return letter;
}

}  // namespace opline::recorder
