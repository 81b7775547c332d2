#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/preemption/estimator.h"
#include "analysis/rows.h"

namespace opline {

// The part of a layer's row that lies in one module. One operator may be called from many.
struct Leaf {
  struct Module {
    std::string id;
    std::string label;
  };

  std::vector<Module> modules;  // The outermost first.
  std::string row_id;
  std::string name;                   // Without its module's.
  Nanos total{};                      // Of the kind that ranks the row.
  std::map<NameId, Nanos> kernels{};  // On a device. They are part of the total.
  std::uint64_t calls = 0;
  double lost_ns = 0;  // The part of the total that is preemption.
};

std::vector<Leaf> LeavesOf(const Profile& profile, const Selection& selection, const Losses& losses,
                           const std::vector<Row>& by_layer);

}  // namespace opline
