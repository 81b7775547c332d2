#pragma once

#include <optional>
#include <string_view>

#include "graph/dataflow.h"

namespace opline::openvino {

// A row of the counters. Their ids are those of the model's own layers, in order of execution.
struct ListedLayer {
  std::string_view type;
  bool ran = false;
  std::optional<NodeId> node;  // In the file.
  bool is_inferred = false;
};
using ListedLayers = IdVector<NodeId, ListedLayer>;

// Whether no row comes before one whose result it reads.
bool FollowsDataflow(const Graph& file, const ListedLayers& layers);

// OpenVINO gives a convolution or a matmul that absorbed its norm a new name, such as
// "Multiply_4104". This finds the node of each such row, where type and order leave only one.
void FindRenamedProducts(const Graph& file, const link::Dataflow& flow, ListedLayers& layers);

}  // namespace opline::openvino
