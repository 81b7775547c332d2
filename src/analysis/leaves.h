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
    bool is_block = false;  // One of several that are alike, and differ in their numbers.
  };

  std::vector<Module> modules;  // The outermost first.
  std::string row_id;
  std::string name;  // Without its module's.
  std::string type;
  OperatorKind operator_kind{};
  StepKind kind = StepKind::kUnmapped;
  std::vector<StepId> steps{};
  Nanos total{};                      // Of the kind that ranks the row.
  std::map<NameId, Nanos> kernels{};  // On a device. They are part of the total.
  std::uint64_t calls = 0;
  double lost_ns = 0;  // The part of the total that is preemption.
};

// A row of several layers goes by what they were fused into, such as a LayerNormalization.
OperatorKind KindAsExecuted(const Profile& profile, const Row& row);

// The one that a step of the row lies in, without its amounts.
Leaf LeafOf(const Profile& profile, const Selection& selection, const Row& by_layer,
            std::optional<StepId> step);
std::vector<Leaf> LeavesOf(const Profile& profile, const Selection& selection, const Losses& losses,
                           const std::vector<Row>& by_layer);

}  // namespace opline
