#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opline::nvtx {

// Each has a stack of ranges of its own on every thread. Null is the default one.
struct Domain {
  std::string name;
};

// Equal texts give the same object, which is never freed.
const Domain* DomainNamed(std::string_view name);
const char* KeepText(std::string_view text);

void PushRange(const Domain* domain, std::string_view text);
void PopRange(const Domain* domain);
// These need not nest, and may end on another thread.
std::uint64_t StartRange(const Domain* domain, std::string_view text);
void EndRange(std::uint64_t id);

}  // namespace opline::nvtx
