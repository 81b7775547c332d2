#pragma once

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <span>
#include <string>

// Helpers for the edge between the host's calls and our code.
namespace opline::recorder {

// Runs work that allocates or calls the system, and leaves the host no exception and its errno.
template <typename Work>
auto Guarded(Work work) noexcept -> decltype(work()) {
  struct KeepErrno {
    int saved = errno;
    ~KeepErrno() { errno = saved; }
  } const keep;
  try {
    return work();
  } catch (const std::exception&) {
    return decltype(work())();
  }
}

inline std::string Text(const char* text) { return text != nullptr ? text : ""; }

template <typename T>
std::span<const T> Items(const T* items, std::size_t count) {
  return {items, items != nullptr ? count : 0};
}

// A caller built against another header has a shorter or longer struct. What it lacks is zero.
template <typename Info>
Info Widen(const Info* given) {
  Info info{};
  if (given != nullptr) std::memcpy(&info, given, std::min(given->size, sizeof(Info)));
  return info;
}

// The reverse: fills in as much as the caller's struct has room for.
template <typename Info>
void Narrow(Info info, Info* out) {
  if (out == nullptr) return;
  info.size = out->size;
  std::memcpy(out, &info, std::min(out->size, sizeof(Info)));
}

}  // namespace opline::recorder
