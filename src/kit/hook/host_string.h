#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string>

namespace opline::hook {

// A std::string that one of the host's functions returns. The host may have an operator new of its
// own, which our copy of libstdc++ does not know.
class HostString {
 public:
  HostString(const HostString&) = delete;
  ~HostString() {
    static void (*const kDelete)(void*) = [] {
      void* found = dlsym(RTLD_DEFAULT, "_ZdlPv");
      if (found == nullptr) dlerror();  // Or the program would take our failure for its own.
      return found != nullptr ? reinterpret_cast<void (*)(void*)>(found) : std::free;
    }();
    if (text_ != inline_.data()) kDelete(text_);
  }

  std::string str() const { return {text_, size_}; }

 private:
  char* text_;
  std::size_t size_;
  std::array<char, 16> inline_;
};

}  // namespace opline::hook
