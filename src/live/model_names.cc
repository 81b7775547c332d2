#include "live/model_names.h"

#include <fmt/core.h>

#include <set>

#include "analysis/model_hash.h"

namespace opline::live {

std::size_t ModelNames::NumberOfFile(const Profile& profile, ModelId model) {
  Files& files = files_[profile.models[model].name];
  files.last_seen = MonotonicNow();
  return files.numbers.try_emplace(ModelHash(profile, model), files.numbers.size() + 1)
      .first->second;
}

void ModelNames::Apply(std::span<const replay::LiveRecording::ModelCopy> copies, Profile& profile) {
  // A program may give each request's model a name of its own.
  constexpr std::size_t kMostNames = 1024;
  while (files_.size() > kMostNames)
    files_.erase(std::ranges::min_element(
        files_, {}, [](const auto& entry) { return entry.second.last_seen; }));

  // Without a file, nothing says which models are the same. So a process's models of one name take
  // the lowest number that it has free, and keep it.
  std::map<ModelId, std::size_t> numbers;
  std::set<std::tuple<format::SourceId, std::string, std::size_t>> taken;
  const std::map<std::uint64_t, std::size_t> earlier = std::exchange(numbers_, {});
  for (const bool is_known : {true, false}) {
    for (const auto& [key, id, is_removed] : copies) {
      const Model& model = profile.models[id];
      const auto found = earlier.find(key);
      if (!model.graph.format.empty() || (found != earlier.end()) != is_known) continue;
      const format::SourceId source = replay::SourceOfKey(key);
      std::size_t number = is_known ? found->second : 1;
      while (!is_known && taken.contains({source, model.name, number})) ++number;
      number = numbers.try_emplace(id, number).first->second;
      numbers_[key] = number;
      if (!is_removed) taken.emplace(source, model.name, number);
    }
  }
  for (const ModelId id : profile.models.ids()) {
    const auto found = numbers.find(id);
    const std::size_t number = found != numbers.end() ? found->second : NumberOfFile(profile, id);
    if (number > 1) profile.models[id].name += fmt::format(" #{}", number);
  }
}

}  // namespace opline::live
