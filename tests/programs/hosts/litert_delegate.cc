// An external delegate for LiteRT's load_delegate. It takes the float TANH operators, of which no
// two may be neighbours. Like most delegates, it makes the graph immutable.
#include <cmath>
#include <vector>

#include "runtimes/litert/abi/interpreter.h"

using namespace opline::litert;

namespace {

int Compute(Context* context, LiveNode* node) {
  const LiveTensor& input = context->tensors[node->inputs->items()[0]];
  const LiveTensor& output = context->tensors[node->outputs->items()[0]];
  for (std::size_t i = 0; i < output.bytes / sizeof(float); ++i)
    reinterpret_cast<float*>(output.data)[i] = std::tanh(reinterpret_cast<float*>(input.data)[i]);
  return 0;
}

int TakeOperators(Context* context, Delegate* delegate) {
  constexpr int kTanh = 28;
  const Ints* plan;
  context->get_plan(context, &plan);
  std::vector<int> taken = {0};  // Their number comes first.
  for (const int index : plan->items()) {
    LiveNode* node;
    Registration* kernel;
    context->get_node(context, index, &node, &kernel);
    if (kernel->code == kTanh) taken.push_back(index), ++taken[0];
  }
  const Registration kernel{.invoke = Compute, .custom_name = "TanhDelegate", .version = 1};
  return context->replace_nodes(context, kernel, reinterpret_cast<Ints*>(taken.data()), delegate);
}

}  // namespace

extern "C" Delegate* tflite_plugin_create_delegate() {
  return new Delegate{.prepare = TakeOperators};
}

extern "C" void tflite_plugin_destroy_delegate(Delegate* delegate) { delete delegate; }
