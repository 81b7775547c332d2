#pragma once

#include <optional>
#include <string>

#include "kit/hook/host_string.h"
#include "kit/hook/library.h"

namespace opline::acl {

// What the hook uses of the library's core, which is a file of its own in older versions.
struct Core {
  // Null for any other library. Wrappers keep it for as long as the process lives.
  static const Core* In(const hook::Library& library);

  // "v24.11". Call it only once the library's constructors have run.
  std::string Version() const;
  void Warn(std::uint32_t model, std::string_view problem, std::string_view loss) const;

  hook::HostString (*build_information)() = nullptr;
  const std::string* (*name_of_data_type)(int type) = nullptr;
  const std::string* (*name_of_layout)(int layout) = nullptr;
  std::optional<std::size_t> kernel_name_slot;
};

}  // namespace opline::acl
