#include "analysis/diff/shared_modules.h"

#include <algorithm>

namespace opline {

std::string_view SharedModules::PathOf(int side, const Node& layer) const {
  std::string_view path = layer.facts.module;
  for (int i = 0; i < wrappers_[side] && !path.empty(); ++i)
    path.remove_prefix(std::min(path.find('.'), path.size() - 1) + 1);
  return path;
}

std::optional<SharedModules> SharedModules::Of(const std::array<const Graph*, 2>& graphs) {
  const auto has_module = [](const Node& layer) { return !layer.facts.module.empty(); };
  if (std::ranges::none_of(graphs[0]->nodes, has_module) ||
      std::ranges::none_of(graphs[1]->nodes, has_module))
    return std::nullopt;
  std::optional<SharedModules> best;
  for (const std::array wrappers : {std::array{0, 0}, {0, 1}, {1, 0}, {0, 2}, {2, 0}}) {
    SharedModules modules;
    modules.wrappers_ = wrappers;
    std::array<std::set<std::string_view>, 2> paths = {{{""}, {""}}};
    for (const int side : {0, 1}) {
      for (const Node& layer : graphs[side]->nodes) {
        for (std::string_view path = modules.PathOf(side, layer); paths[side].insert(path).second;)
          path = path.substr(0, path.rfind('.'));
      }
    }
    std::ranges::set_intersection(paths[0], paths[1],
                                  std::inserter(modules.shared_, modules.shared_.end()));
    const std::size_t shared = modules.shared_.size();
    if (2 * shared > std::min(paths[0].size(), paths[1].size()) &&
        shared > (best ? best->shared_.size() : 1))
      best = std::move(modules);
  }
  return best;
}

}  // namespace opline
