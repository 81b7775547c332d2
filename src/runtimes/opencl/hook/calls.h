#pragma once

#include <opline/opline.hpp>

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "runtimes/opencl/hook/commands.h"
#include "runtimes/opencl/hook/driver.h"
#include "runtimes/opencl/hook/memory.h"
#include "runtimes/opencl/hook/pending.h"

// The wrappers that serve many of OpenCL's functions alike. Each is a class with a function Call,
// which takes whatever the driver's function takes.
namespace opline::opencl {

// A string literal as a template's argument.
template <std::size_t kSize>
struct Text {
  constexpr Text(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize]{};
};

template <Text kText>
opline_id Name() {
  static constinit opline_id cache = 0;
  return ::opline::internal::CachedName(cache, kText.text);
}

class [[nodiscard]] Waiting {
 public:
  // 0 records nothing.
  explicit Waiting(opline_id name) : name_(name) {
    if (name_ != 0) opline_wait_begin(name_);
  }
  Waiting(const Waiting&) = delete;
  ~Waiting() {
    if (name_ == 0) return;
    ReportFinished();
    opline_wait_end(name_);
  }

 private:
  opline_id name_;
};

template <auto kFunction, Text kName>
struct Blocking {
  static cl_int Call(auto... arguments) {
    const Waiting waiting(Name<kName>());
    return (g_driver.*kFunction)(arguments...);
  }
};

// The events that we hold would keep it alive.
template <auto kFunction>
struct Release {
  static cl_int Call(auto object) {
    ReportFinished();
    return (g_driver.*kFunction)(object);
  }
};

// Which of a command's arguments say whether it blocks, and how much it moves. 0 is none.
struct Positions {
  std::size_t blocking = 0;
  std::size_t size = 0;
};

inline std::uint64_t BytesIn(std::size_t size) { return size; }
inline std::uint64_t BytesIn(const std::size_t* region) {
  return region != nullptr ? region[0] * region[1] * region[2] : 0;
}

template <auto kFunction, Text kCall, Text kName, Positions kAt = Positions{}>
struct Transfer {
  static auto Call(auto... given) {
    std::tuple arguments(given...);
    cl_event*& event = std::get<cl_event*>(arguments);
    Command command(std::get<0>(arguments), Name<kName>(), event);
    event = command.event();
    bool blocks = false;
    if constexpr (kAt.blocking != 0) blocks = std::get<kAt.blocking>(arguments) != CL_FALSE;
    if constexpr (kAt.size != 0) command.SetBytes(BytesIn(std::get<kAt.size>(arguments)));
    const Waiting waiting(blocks ? Name<kCall>() : 0);
    const auto result = std::apply(g_driver.*kFunction, arguments);
    if constexpr (std::is_pointer_v<decltype(result)>) {
      command.Enqueued(result != nullptr);
    } else {
      command.Enqueued(result == CL_SUCCESS);
    }
    return result;
  }
};

// A driver that is given a callback may return before it has done anything.
template <auto kFunction, Text kName, Text kNameWithCallback>
struct Build {
  static auto Call(auto... arguments) {
    const bool has_callback =
        std::get<void (*)(cl_program, void*)>(std::tuple(arguments...)) != nullptr;
    const NamedScope scope(has_callback ? Name<kNameWithCallback>() : Name<kName>());
    return (g_driver.*kFunction)(arguments...);
  }
};

template <auto kFunction, auto kNote>
struct Create {
  static auto Call(auto... arguments) {
    auto* object = (g_driver.*kFunction)(arguments...);
    kNote(object);
    return object;
  }
};

template <auto kFunction>
struct Plain {
  static auto Call(auto... arguments) { return kFunction(arguments...); }
};

}  // namespace opline::opencl
