#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "kit/hook/library.h"
#include "kit/hook/wrap.h"

namespace opline::hook {

// Sends the callers of a library's functions to our wrappers.
//
// It changes the library's own table of symbols, so the loader goes on choosing among copies by its
// usual rules, and dlsym finds the wrapper too. Calls that are already bound, and virtual tables,
// are changed at the end.
class Redirects {
 public:
  // Given the original. It returns the wrapper, or null.
  using MakeWrapper = std::function<void*(void* function)>;

  explicit Redirects(const Library& library) : library_(library) {}
  Redirects(const Redirects&) = delete;
  ~Redirects();

  // A `name` that ends in '*' is a prefix. What is absent or already redirected is left alone.
  void Add(std::string_view name, const MakeWrapper& make);

  template <auto kWrapper, std::size_t kMost = kUsualCopies>
  void Add(std::string_view name, void* helper = nullptr) {
    Add(name, [&](void* function) { return Wrap<kWrapper, kMost>(function, helper); });
  }

 private:
  const Library& library_;
  std::map<void*, void*> wrappers_;
  bool failed_ = false;
};

// Unlike ForEachLoaded, this lets the caller do anything with them.
std::vector<Library> LoadedLibraries();

// Whether the library defines the function, and it has not been redirected.
bool OffersUnhooked(const Library& library, const char* name);

// The library that holds the address is never unloaded, so that we can still call it at exit.
void KeepLoaded(const void* address);

}  // namespace opline::hook
