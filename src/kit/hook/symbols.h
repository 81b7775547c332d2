#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kit/hook/library.h"

namespace opline::hook {

// Finds what a hook needs in a library, before any of it is redirected, and remembers what is not
// there. A name that ends in '*' is a prefix.
class Symbols {
 public:
  explicit Symbols(const Library& library) : library_(library) {}

  // Null if it is absent.
  void* Try(std::string_view name) const;
  template <typename Function>
  void Try(std::string_view name, Function*& function) const {
    function = reinterpret_cast<Function*>(Try(name));
  }

  void* Need(std::string_view name);
  template <typename Function>
  void Need(std::string_view name, Function*& function) {
    function = reinterpret_cast<Function*>(Need(name));
  }
  // For a function that the library itself calls. It must do so through the loader.
  void NeedRedirectable(std::string_view name);

  // Which of a class's virtual functions that one is, counting from 0.
  std::optional<std::size_t> TrySlot(std::string_view table, std::string_view function) const;
  std::size_t NeedSlot(std::string_view table, std::string_view function);

  // Of the first thing that was needed in vain: "it has no f(int)". Empty if there is none.
  const std::string& problem() const { return problem_; }

 private:
  const Library::Symbol* Find(std::string_view name) const;
  void Note(std::string_view before, std::string_view name, std::string_view after = "");

  const Library& library_;
  std::string problem_;
};

// Says in the recording that a version of a runtime is recorded only in part, or not at all.
// `loss` is "its kernels are not recorded", and `model` may be 0.
void WarnOfUnknownVersion(std::uint32_t model, std::string_view runtime, std::string_view version,
                          std::string_view problem, std::string_view loss);

}  // namespace opline::hook
