#include "kit/hook/safe_reader.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace opline::hook {
namespace {

constexpr std::size_t kWord = sizeof(Address);
// Anything larger is taken for a wrong guess.
constexpr std::size_t kMostElements = 1 << 22;

}  // namespace

bool SafeReader::Fetch(Address from, Block& block) {
  constexpr auto kWhole = static_cast<ssize_t>(kBlockBytes);
  if (!pipe_[0]) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const iovec source{reinterpret_cast<void*>(from), kBlockBytes};
    const iovec target{block.bytes.data(), kBlockBytes};
    const ssize_t got = process_vm_readv(getpid(), &target, 1, &source, 1, 0);
    if (got >= 0 || errno == EFAULT) return got == kWhole;
    // Emulators and some sandboxes refuse that call. Writing to a pipe checks an address as well.
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    pipe_ = {UniqueFd(ends[0]), UniqueFd(ends[1])};
  }
  return syscall(SYS_write, pipe_[1].get(), from, kBlockBytes) == kWhole &&
         read(pipe_[0].get(), block.bytes.data(), kBlockBytes) == kWhole;
}

bool SafeReader::Read(Address from, void* to, std::size_t size) {
  for (auto* next = static_cast<char*>(to); size > 0;) {
    const std::size_t offset = from % kBlockBytes;
    const Address begin = from - offset;
    if (begin == 0) return false;
    Block& block = blocks_[begin / kBlockBytes % blocks_.size()];
    if (block.begin != begin) block.begin = Fetch(begin, block) ? begin : 0;
    if (block.begin == 0) return false;
    const std::size_t part = std::min(size, kBlockBytes - offset);
    std::memcpy(next, &block.bytes[offset], part);
    next += part, from += part, size -= part;
  }
  return true;
}

Address SafeReader::Word(Address at) {
  Address word = 0;
  return Read(at, &word, kWord) ? word : 0;
}

std::optional<std::string> SafeReader::String(Address at, bool is_shared) {
  constexpr std::size_t kInlineRoom = 15;
  const Address text = Word(at);
  // The old string keeps its size, its room and a count of owners just before its text.
  const std::size_t size = Word(is_shared ? text - 3 * kWord : at + kWord);
  const bool is_inline = !is_shared && text == at + 2 * kWord;
  const std::size_t room =
      is_inline ? kInlineRoom : Word(is_shared ? text - 2 * kWord : at + 2 * kWord);
  char last = 1;
  if (size > std::min(room, kMostElements) || !Read(text + size, &last, 1) || last != '\0')
    return std::nullopt;
  std::string copy(size, '\0');
  return Read(text, copy.data(), size) ? std::optional(std::move(copy)) : std::nullopt;
}

std::optional<SafeReader::Span> SafeReader::Vector(Address at) {
  std::array<Address, 3> words{};
  if (!Read(at, words.data(), sizeof(words))) return std::nullopt;
  const auto [begin, end, limit] = words;
  const bool is_sound = begin <= end && end <= limit && (begin | end | limit) % kWord == 0 &&
                        (limit - begin) / kWord <= kMostElements && (begin != 0 || limit == 0);
  return is_sound ? std::optional(Span{begin, (end - begin) / kWord}) : std::nullopt;
}

std::vector<Address> SafeReader::Words(Address vector) {
  const Span span = Vector(vector).value_or(Span());
  std::vector<Address> words(span.size);
  if (!Read(span.begin, words.data(), span.size * kWord)) words.clear();
  return words;
}

Address SafeReader::Element(Address vector, std::size_t index) {
  const Span span = Vector(vector).value_or(Span());
  return index < span.size ? Word(span.begin + index * kWord) : 0;
}

// The first word is twice the size, plus one if the second points to the elements.
SafeReader::Span SafeReader::InlinedVector(Address at) {
  const Address head = Word(at);
  return {head % 2 == 1 ? Word(at + kWord) : at + kWord, head / 2};
}

// After the buckets and their number come the first link of a list, and its length.
std::vector<Address> SafeReader::Entries(Address table) {
  const std::size_t count = Word(table + 3 * kWord);
  std::vector<Address> entries;
  if (count > kMostElements) return entries;
  for (Address link = Word(table + 2 * kWord); link != 0 && entries.size() <= count;
       link = Word(link))
    entries.push_back(link + kWord);
  if (entries.size() != count) entries.clear();
  return entries;
}

bool SafeReader::TypeNameStartsWith(Address type, std::string_view prefix) {
  Address name = Word(type + kWord);
  // GCC marks so the name of a type that is private to its library.
  if (char first = 0; Read(name, &first, 1) && first == '*') ++name;
  std::string text(prefix.size(), '\0');
  return Read(name, text.data(), text.size()) && text == prefix;
}

// These are the structures of the Itanium C++ ABI, section 2.9.5.
bool SafeReader::Derives(Address type, std::string_view mangled_name, int levels) {
  constexpr Address kMostBases = 8;
  if (type == 0 || levels == 0) return false;
  if (TypeNameStartsWith(type, mangled_name)) return true;
  const Address kind = Word(Word(type) - kWord);
  if (TypeNameStartsWith(kind, "N10__cxxabiv120__si_class_type_infoE"))
    return Derives(Word(type + 2 * kWord), mangled_name, levels - 1);
  if (!TypeNameStartsWith(kind, "N10__cxxabiv121__vmi_class_type_infoE")) return false;
  for (Address i = 0; i < std::min(Word(type + 2 * kWord) >> 32, kMostBases); ++i) {
    const Address base = type + (3 + 2 * i) * kWord;
    const bool comes_first = Word(base + kWord) >> 8 == 0;
    if (comes_first && Derives(Word(base), mangled_name, levels - 1)) return true;
  }
  return false;
}

bool SafeReader::IsA(Address object, std::string_view mangled_name) {
  constexpr int kMostLevels = 8;
  return Derives(Word(Word(object) - kWord), mangled_name, kMostLevels);
}

}  // namespace opline::hook
