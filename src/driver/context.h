#pragma once

#include <map>
#include <string>

#include "base/byte_stream.h"
#include "kit/runtime.h"

namespace opline {

// What the driver is given by the app, which alone knows every runtime.
struct DriverContext {
  RuntimeList runtimes;
  ModelFormats formats;
  Result<Profile> (*read_recording)(ByteStream& recording);
  // For a runner that is to have these hooks.
  Result<std::map<std::string, std::string>> (*runner_environment)(std::string_view hooks);
};

}  // namespace opline
