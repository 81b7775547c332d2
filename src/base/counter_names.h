#pragma once

#include <string_view>

namespace opline {

// Whether one word of --counters chooses a counter: "all", its name, category, set or backend, or
// "backend/name".
bool SelectsCounter(std::string_view word, const auto& counter) {
  return !word.empty() && (word == "all" || word == counter.name || word == counter.category ||
                           word == counter.set || word == counter.backend ||
                           word == counter.backend + "/" + counter.name);
}

}  // namespace opline
