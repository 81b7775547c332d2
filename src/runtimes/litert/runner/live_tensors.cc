#include "runtimes/litert/runner/live_tensors.h"

#include <algorithm>

namespace opline::litert {

// TfLiteContext
struct LiveTensors::Context {
  std::size_t count;
  void* get_execution_plan;
  const LiveTensor* tensors;
  std::array<void*, 20> others;
  int (*acquire)(Context* context, int subgraph, Context** its);
  int (*release)(Context* context, int subgraph);
};

std::optional<Shape> LiveTensor::shape() const {
  if (rank_and_extents == nullptr) return std::nullopt;
  return Shape(rank_and_extents + 1, rank_and_extents + 1 + *rank_and_extents);
}

Status LiveTensors::Watch(Handle environment, int subgraph) {
  constexpr std::int64_t kAllowsDynamicTensors = 1;
  static LiveTensors* latest = nullptr;  // The accelerator's functions get no data of ours.
  latest = this;
  subgraph_ = subgraph;
  delegate_ = {this, Prepare, {}, kAllowsDynamicTensors, nullptr};
  const auto name = [](Handle, const char** text) { return *text = "opline", 0; };
  const auto hardware = [](Handle, int* kinds) { return *kinds = kCpuAccelerator, 0; };
  const auto create = [](Handle, Handle, Handle, Handle, Handle* wrapper) {
    return latest->api_.WrapDelegate(
        &latest->delegate_, [](void*) {}, wrapper);
  };
  Handle accelerator = nullptr;
  OPLINE_TRY(Checked(api_.CreateAccelerator(&accelerator)));
  OPLINE_TRY(Checked(api_.SetAcceleratorGetName(accelerator, name)));
  OPLINE_TRY(Checked(api_.SetAcceleratorGetHardwareSupport(accelerator, hardware)));
  OPLINE_TRY(Checked(api_.SetDelegateFunction(accelerator, create)));
  return Checked(api_.RegisterAccelerator(environment, accelerator, nullptr, [](void*) {}));
}

// It is called for most subgraphs, without being told for which.
int LiveTensors::Prepare(Context* context, Delegate* delegate) {
  LiveTensors& self = *delegate->self;
  if (self.context_ == nullptr && context->acquire(context, self.subgraph_, &self.context_) == 0)
    context->release(context, self.subgraph_);
  return 0;
}

Status LiveTensors::Check() const {
  const auto is_sound = [](const LiveTensor& tensor) {
    return tensor.type >= 0 && tensor.type <= UINT8_MAX && tensor.allocation >= 0 &&
           tensor.allocation <= LiveTensor::kLast;
  };
  if (context_ != nullptr && std::ranges::all_of(all(), is_sound)) return {};
  return Error{"its tensors are not laid out as opline expects",
               "pip install 'ai-edge-litert==2.4.*'", Fault::kRuntime};
}

std::span<const LiveTensor> LiveTensors::all() const {
  return {context_->tensors, context_->count};
}

}  // namespace opline::litert
