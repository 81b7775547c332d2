#include "app/declare_facts.h"

#include "app/runtimes.h"
#include "graph/roles.h"
#include "graph/standard_facts.h"
#include "link/patterns.h"

namespace opline {

void DeclareFacts(Graph& graph) {
  for (const ModelFormat* format : KnownFormats()) {
    if (format->name == graph.format && format->declare_facts != nullptr)
      format->declare_facts(graph);
  }
  DeclareStandardFacts(graph);
  DeclareRoles(graph);
}

Status DeclareFacts(const link::ModelSteps& subject) {
  Model& model = subject.model;
  const RuntimeInfo* runtime = FindRuntime(model.runtime);
  if (runtime != nullptr && runtime->resolve != nullptr) OPLINE_TRY(runtime->resolve(subject));
  for (const auto& [finding, text] :
       runtime != nullptr ? runtime->remedies : std::span<const KnownRemedy>())
    model.remedies[finding] = text;
  model.can_be_tuned =
      runtime != nullptr && runtime->run != nullptr && runtime->run->remedies != nullptr;
  DeclareFacts(model.graph);
  link::DeclarePatterns(subject);
  for (const ModelFormat* format : KnownFormats()) {
    if (format->name == model.graph.format) model.complete_shapes = format->complete_shapes;
  }
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    step.multiplies_integers = link::IsIntegerOperator(step.type) ||
                               (link::IsProduct(step.type) && step.precision.ends_with("int8"));
    if (step.backend.empty() || model.backends.contains(step.backend)) continue;
    if (const auto known = runtime != nullptr ? runtime->FindBackend(step.backend) : std::nullopt) {
      model.backends[step.backend] = *known;
    } else if (step.launch_only) {
      model.backends[step.backend] = {BackendClass::kDevice};
    }
  }
  return {};
}

}  // namespace opline
