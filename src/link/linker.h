#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "link/run_inputs.h"
#include "models/model_format.h"
#include "profile/profile.h"

namespace opline::link {

// One model of a profile.
struct ModelSteps {
  Profile& profile;
  Model& model;
  const std::vector<StepId>& steps;  // In order of first execution, without the synthetic ones.
  const RunInputs& inputs;
};

// Ties a runtime's steps to the layers of one format's files. Each function makes the file's graph
// the model's, gives each step its layers, and lists the layers that are in no step.
struct Linker {
  const ModelFormat* format;
  // The runtime described layers of its own, in `model.graph`, and each step lists those.
  Status (*from_own_layers)(const ModelSteps& subject, Graph file);
  // For a model without such layers: the steps have only names, or the graph that the runtime
  // executed is known too. These may be null, and must call OrderLayers themselves.
  Status (*from_step_names)(const ModelSteps& subject, Graph file) = nullptr;
  Status (*from_executed_graph)(const ModelSteps& subject, Graph file,
                                const Graph& executed) = nullptr;
  // It goes by the names in the file, so it serves any runtime that has no linker for the format.
  bool is_general = false;
  // For a format in which a runtime attaches the graphs that it executes. It is called last, also
  // for another runtime's model, whose own linker is then not shown the steps of that backend.
  void (*from_own_graphs)(const ModelSteps& subject, std::span<const Graph> executed) = nullptr;
  std::string_view delegated_backend{};
};

// What a model is to be linked to. A model without one keeps the links that its runtime gave.
struct LinkTarget {
  const Linker* linker;
  Graph file;  // As its author wrote it.
  std::optional<Graph> executed{};
  bool is_attached = false;  // The recording holds it, so a misfit must not make that unreadable.
};

// For a model whose runs have only their inputs' shapes: lets each run's cost follow from those.
void LetShapesFollowInputs(const ModelSteps& subject);

// Uses the linker's function that fits what is known, and puts each step's main layer first.
Status LinkModel(const ModelSteps& subject, std::optional<LinkTarget> target);

}  // namespace opline::link
