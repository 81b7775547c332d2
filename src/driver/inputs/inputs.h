#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "driver/inputs/callable.h"
#include "kit/runner/protocol.h"

namespace opline {

// One of a model's inputs. An extent that is still open is negative.
struct SizedInput {
  std::string name;
  Shape shape;
};

// The first three are as typed on the command line.
struct InputOptions {
  std::vector<std::string> dims{};    // NAME=N
  std::vector<std::string> shapes{};  // INPUT=1x3x224x224
  std::vector<std::string> values{};  // INPUT=FILE.npy, or a number, a list or a text after the =
  // The inputs of a model that it is compared with. They decide what is left open.
  std::vector<SizedInput> like{};
  // By input and axis. They come before --dim.
  std::map<std::string, std::map<std::size_t, std::int64_t>> extents{};
  bool takes_samples = true;  // The file's own, for what is open even then.
};

struct MadeInputs {
  std::vector<runner::Input> inputs;
  std::vector<TensorId> synthetic;  // Those whose values were made up.
};

// A tensor for each of the model's inputs, and "x[0]", "x[1]" for a sequence. An optional input is
// left out unless the options name it. What the options leave open is made up, the same way
// every time. Without samples only a batch dimension has a default, as any other decides the
// result.
Result<MadeInputs> MakeInputs(const Callable& model, const InputOptions& options);

// As far as the model and the options say. Those of unknown rank are left out.
Result<std::vector<SizedInput>> KnownShapes(const Callable& model, const InputOptions& options);

}  // namespace opline
