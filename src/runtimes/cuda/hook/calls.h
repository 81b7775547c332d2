#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>

// Follows the program's calls of the driver, which its calls of CUDA's runtime become too.
namespace opline::cuda {

// Asks CUPTI for those that launch or wait. Returns its result.
int WatchCalls(void* subscriber);
void OnCall(void* user, std::uint32_t domain, std::uint32_t id, const void* data);

struct Launch {
  enum class State : std::uint8_t { kKnown, kUnseen, kForgotten };

  State state = State::kUnseen;
  opline_token token = 0;  // 0 if nothing was being recorded.
  std::int64_t time_ns = 0;
};
// The call that a record has this correlation id of.
Launch FindLaunch(std::uint32_t correlation);

}  // namespace opline::cuda
