#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace opline::hook {

// Divides the loading of a model into phases. It starts when it is made.
class LoadTimer {
 public:
  LoadTimer();

  // The time since the last call went into this phase. `kind` is an OPLINE_LOAD_ constant.
  void Charge(std::uint32_t kind, std::string_view name = "");
  // The time since the last call was opline's own, or the program's.
  void Skip();
  bool is_empty() const { return phases_.empty(); }
  // Of what has been charged.
  Nanos total() const;
  void Describe(opline_id model) const;

 private:
  struct Phase {
    std::uint32_t kind;
    std::string name;
    Nanos time{};
  };

  std::vector<Phase> phases_;
  std::int64_t page_faults_ = 0;
  std::int64_t faults_at_mark_ = 0;
  Nanos mark_{};
};

}  // namespace opline::hook
