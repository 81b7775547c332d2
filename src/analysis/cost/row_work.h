#pragma once

#include <functional>
#include <set>
#include <vector>

#include "analysis/rows.h"
#include "graph/layer_costs.h"

namespace opline {

// What is unknown for one is unknown for all.
class MeanWork {
 public:
  void Add(const Work& work, double weight);
  double weight() const { return weight_; }
  Work Mean() const;

 private:
  Work sum_{Arithmetic(), Traffic()};
  double weight_ = 0;
};

// Works out one execution of each row by layer, for any shapes of the model's graph.
class RowWork {
 public:
  // The first input and the first output of a step, in bytes.
  using BytesOfStep = std::function<std::optional<double>(StepId step)>;

  RowWork(const Profile& profile, const Model& model, const LayerCosts& costs,
          const std::vector<Row>& rows);

  Work Of(std::size_t row, const LayerCosts& costs, const BytesOfStep& bytes_of) const;
  // Those that count in the row, of the layers that it lists.
  const std::vector<NodeId>& OwnLayers(std::size_t row) const { return own_layers_[row]; }
  bool InIntegers(const Row& row) const;

 private:
  bool RunsInOtherType(const Row& row) const;
  bool OnlyControls(const Row& row) const;
  Work OfLayers(std::size_t position, const LayerCosts& costs) const;
  Work OfInserted(const Row& row, const LayerCosts& costs, const BytesOfStep& bytes_of) const;

  const Profile& profile_;
  const Model& model_;
  const std::vector<Row>& rows_;
  std::vector<std::vector<NodeId>> own_layers_;
  std::set<StepId> parents_;  // Other steps ran inside these.
};

std::optional<double> BytesCopied(const std::vector<TensorType>& inputs,
                                  const std::vector<TensorType>& outputs);

}  // namespace opline
