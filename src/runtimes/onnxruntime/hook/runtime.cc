#include "runtimes/onnxruntime/hook/runtime.h"

#include "kit/hook/lock.h"

namespace opline::onnxruntime {

Result<Layout> Runtime::LayoutAt(SafeReader& memory, Execution execution) {
  if (!api_) return Error{"its C API could not be reached"};
  if (const hook::Lock<Runtime> lock; layout_) return *layout_;
  OPLINE_LET(layout, LearnLayout(*api_, memory, execution));
  const hook::Lock<Runtime> lock;
  // A model without inputs or weights has no value to show the frame by.
  if (layout.order && layout.frame) layout_ = layout;
  return layout;
}

}  // namespace opline::onnxruntime
