#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "graph/graph.h"
#include "kit/runner/protocol.h"

namespace opline {

// As typed on the command line.
struct InputOptions {
  std::vector<std::string> dims;    // NAME=N
  std::vector<std::string> shapes;  // INPUT=1x3x224x224
  std::vector<std::string> values;  // INPUT=FILE.npy or INPUT=NUMBER
};

// A tensor for each of the model's inputs. What the options leave open is made up, the same way
// every time. Only a batch dimension has a default, as any other decides the result.
Result<std::vector<runner::Input>> MakeInputs(const Graph& graph, const InputOptions& options);

}  // namespace opline
