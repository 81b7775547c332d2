#include "recorder/description_log.h"

namespace opline::recorder {

void DescriptionLog::Append(std::uint32_t model, std::string_view encoded) {
  // A few large blocks leave the host's heap less scattered than one for each step.
  constexpr std::size_t kBatchBytes = 1 << 16;
  std::vector<std::string>& batches = models_[models_.contains(model) ? model : 0].batches;
  if (batches.empty() || batches.back().size() + encoded.size() > kBatchBytes)
    batches.emplace_back();
  batches.back() += encoded;
}

void DescriptionLog::SetName(std::uint32_t model, std::uint32_t id, const std::string& name) {
  const bool is_new = names_.insert_or_assign(id, Named{model, name}).second;
  if (is_new && model != 0 && models_.contains(model)) models_[model].ids.push_back(id);
}

bool DescriptionLog::RemoveModel(std::uint32_t model) {
  if (model == 0 || !models_.contains(model)) return false;
  for (const std::uint32_t id : models_[model].ids) names_.erase(id);
  models_.erase(model);
  return true;
}

const std::string* DescriptionLog::FindName(std::uint32_t id) const {
  const auto found = names_.find(id);
  return found == names_.end() ? nullptr : &found->second.name;
}

std::uint32_t DescriptionLog::ModelOf(std::uint32_t id) const {
  const auto found = names_.find(id);
  return found == names_.end() ? 0 : found->second.model;
}

}  // namespace opline::recorder
