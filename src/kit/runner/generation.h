#pragma once

#include "kit/runner/protocol.h"

namespace opline::runner {

// One of the model's runs in a generation.
struct Turn {
  std::int64_t context;
  std::int64_t tokens;
};
std::vector<Turn> TurnsOf(const Generation& generation);

// What an input is in a turn, given what it is for the prompt. Empty if it is not made anew.
std::optional<Input> InputFor(const Input& first, Turn turn);

}  // namespace opline::runner
