#pragma once

#include <opline/opline.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.h"
#include "kit/hook/input_shapes.h"

namespace opline::pytorch {

struct Site;

// What a run was given.
struct Arguments {
  std::string shapes;  // As for hook::DescribeInputs.
  std::string key;     // All that may decide its operators' shapes.
  // It holds an object, such as a cache, that may decide them too.
  bool is_opaque = false;
};

// The steps of a run, in order.
struct PlannedStep {
  Site* site;
  opline_id step;
  bool operator==(const PlannedStep&) const = default;
};
using Plan = std::vector<PlannedStep>;

// Reading shapes nearly doubles what an operator costs to record. So once two runs with the same
// arguments have had the same steps, later ones are taken to have them too. That is a guess, so it
// is made only where operators are so short that it matters.
class Plans {
 public:
  struct Entry {
    hook::GivenInputs inputs{};
    std::uint64_t runs = 0;
    std::shared_ptr<const Plan> plan{};
    bool is_confirmed = false;
  };
  struct Choice {
    hook::GivenInputs inputs{};
    std::shared_ptr<const Plan> plan{};  // Without one, the run reads shapes.
    Entry* learner = nullptr;            // Where to hand in the steps that it then has, if at all.
    bool is_first = false;
  };

  Choice Choose(const Arguments& arguments);
  // Returns false if a plan that earlier runs have followed turns out not to hold.
  bool Learn(Entry& entry, const Plan& seen, Nanos duration);
  // The model has changed, so each plan must be confirmed again.
  void Doubt();
  // From now on every run reads shapes, as they depend on more than the arguments.
  void Abandon();

 private:
  std::unordered_map<std::string, Entry> entries_;
  std::size_t planned_steps_ = 0;
  bool is_abandoned_ = false;
};

}  // namespace opline::pytorch
