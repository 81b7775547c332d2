#pragma once

#include "link/pairing.h"
#include "models/onnx/declared_shapes.h"
#include "profile/profile.h"

namespace opline::onnxruntime {

// Carries what the runtime showed of its tensors over to the original graph, which settles symbolic
// extents. It starts with the constants that the runtime folded.
class SeenShapes {
 public:
  SeenShapes(Graph& original, const Graph& executed, const link::Pairing& pairing);
  // Shows it any step's shapes, whichever run they are of. They only test the file's own.
  void Witness(const Node& node, const Step& step);
  // By tensor of the executed graph.
  const IdVector<TensorId, std::optional<Shape>>& witnessed() const { return witnessed_; }
  // The step's shapes must be those of the runs that count.
  void AddStep(const Node& node, const Step& step);
  // The tensors of the original graph that these shapes of a step show.
  void Translate(const Node& node, const RunShapes::OfStep& shapes, const Step& step,
                 const IdVector<TensorId, bool>& by_values,
                 std::vector<RunShapes::OfTensor>& tensors) const;
  // Settles the tensors that no step showed.
  void Finish() && { std::move(declared_).Complete(original_); }

 private:
  std::vector<std::pair<TensorId, const TensorType*>> TypesShown(
      const Node& node, const std::vector<TensorType>& inputs,
      const std::vector<TensorType>& outputs) const;
  // The result of a convolution or pool, where the step has it in a layout of its own.
  std::optional<std::pair<TensorId, Shape>> ResultInOtherLayout(
      const Node& node, const Step& step, const std::vector<TensorType>& outputs) const;
  std::optional<TensorId> OriginalOf(TensorId executed) const;
  void Add(TensorId executed, const TensorType& seen);

  Graph& original_;
  const Graph& executed_;
  const link::Pairing& pairing_;
  onnx::DeclaredShapes declared_;
  IdVector<TensorId, std::optional<Shape>> witnessed_;
};

}  // namespace opline::onnxruntime
